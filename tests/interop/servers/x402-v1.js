import { paymentMiddleware } from "x402-express";
import { startSeller } from "./seller.js";
import { PAYEE } from "./terms.js";

const ROUTES = {
  "GET /weather": { price: "$0.01", network: "base" },
  "POST /translate": { price: "$0.25", network: "base-sepolia" },
};

/** A seller on `x402-express`, which puts its challenge in the body. */
export async function startX402V1Seller() {
  const seller = await startSeller();

  seller.app
    .use(paymentMiddleware(PAYEE, ROUTES, { url: seller.facilitator.origin }))
    .get("/weather", seller.paidHandler)
    .post("/translate", seller.paidHandler);

  return seller;
}
