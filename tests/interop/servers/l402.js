import { createECDH, randomBytes } from "node:crypto";
import { makeL402AuthenticateHeader } from "@getalby/lightning-tools";
import bolt11 from "bolt11";
import { startSeller } from "./seller.js";

// A key made for this run. No node has it, so nothing that it signs can be paid.
const node = createECDH("secp256k1");
export const NODE_KEY = node.generateKeys("hex", "compressed");
export const TOKEN = randomBytes(48).toString("base64");

/** A BOLT11 invoice, with no amount unless `msat` is given. */
export function invoice({ prefix = "bc", msat, age = 0, tags = [] }) {
  const unsigned = bolt11.encode({
    network: { bech32: prefix, pubKeyHash: 0, scriptHash: 5, validWitnessVersions: [0, 1] },
    ...(msat && { millisatoshis: msat }),
    timestamp: Math.floor(Date.now() / 1000) - age,
    tags: [
      { tagName: "payment_hash", data: randomBytes(32).toString("hex") },
      { tagName: "payment_secret", data: randomBytes(32).toString("hex") },
      { tagName: "description", data: "Tide times" },
      ...tags,
    ],
  });
  return bolt11.sign(unsigned, node.getPrivateKey("hex").padStart(64, "0")).paymentRequest;
}

/** The `WWW-Authenticate` values that each kind of server sends for an invoice. */
export const DIALECTS = {
  specification: (text) => [`L402 version="0", token="${TOKEN}", invoice="${text}"`],
  aperture: (text) => ["LSAT", "L402"].map((scheme) => `${scheme} macaroon="${TOKEN}", invoice="${text}"`),
  alby: (text) => [makeL402AuthenticateHeader({ token: TOKEN, invoice: text })],
};

/** A seller whose route `/N` asks for payment with the Nth list of header values. */
export async function startL402Seller(challenges) {
  const seller = await startSeller();
  seller.app.get("/:index", (req, res) => {
    res.status(402).set({ "Cache-Control": "no-store", "WWW-Authenticate": challenges[req.params.index] }).end();
  });
  return seller;
}
