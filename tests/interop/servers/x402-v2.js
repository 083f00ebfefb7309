import { paymentMiddleware } from "@x402/express";
import { startSeller } from "./seller.js";
import { BASE, BASE_SEPOLIA, HUGE_AMOUNT, MEGAETH, MEGAETH_USD, OTHER_PAYEE, PAYEE } from "./terms.js";
import { createResourceServer } from "./x402-core.js";

const offer = (price, network = BASE, payTo = PAYEE) => ({ scheme: "exact", price, network, payTo });

const ROUTES = {
  "GET /weather": { accepts: offer("$0.01") },
  "POST /translate": { accepts: offer("$0.25") },
  "GET /two-offers": { accepts: [offer("$0.01"), offer("$0.002", BASE_SEPOLIA, OTHER_PAYEE)] },
  "GET /huge": { accepts: offer({ amount: HUGE_AMOUNT, asset: MEGAETH_USD }, MEGAETH) },
};

/** A seller on `@x402/express`, which puts its challenge in a header. */
export async function startX402V2Seller() {
  const seller = await startSeller();
  const x402 = await createResourceServer(seller.facilitator);
  // Already synced; a second sync would run in the background and could outlive a short test.
  const syncFacilitatorOnStart = false;

  seller.app
    .use(paymentMiddleware(ROUTES, x402, undefined, undefined, syncFacilitatorOnStart))
    .get(["/weather", "/two-offers", "/huge"], seller.paidHandler)
    .post("/translate", seller.paidHandler)
    .get("/free", (_req, res) => res.json({ free: true }));

  return seller;
}
