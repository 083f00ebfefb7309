import { Mppx } from "mppx/express";
import { accepting, evmCharge, stripeCharge, tempoCharge } from "./mpp-methods.js";
import { startSeller } from "./seller.js";
import { TEMPO_USDC } from "./terms.js";

// "é" goes out as one Latin-1 byte; the quotes and the comma tempt a parser to split there.
const AWKWARD_DESCRIPTION = 'Café "météo", Payment amount=9 東京';

/** A seller on `mppx`, which puts its challenges in `WWW-Authenticate`. */
export async function startMppSeller() {
  const seller = await startSeller();
  const { facilitator, paidHandler } = seller;
  const wall = (options, ...methods) => Mppx.create(accepting(...methods)).charge(options);
  const usdcOnly = () => tempoCharge(facilitator, { currencies: [TEMPO_USDC] });

  seller.app
    .get("/tempo", wall({ amount: "0.01" }, tempoCharge(facilitator)), paidHandler)
    .post("/translate", wall({ amount: "0.25" }, usdcOnly()), paidHandler)
    .get("/two-methods", wall({ amount: "1.50" }, usdcOnly(), stripeCharge(facilitator)), paidHandler)
    .get("/non-ascii", wall({ amount: "0.01", description: AWKWARD_DESCRIPTION }, usdcOnly()), paidHandler)
    .get("/both-rails", wall({ amount: "0.01" }, evmCharge(facilitator)), paidHandler);

  return seller;
}
