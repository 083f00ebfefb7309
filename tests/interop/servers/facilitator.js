import { BASE, BASE_SEPOLIA, MEGAETH } from "./terms.js";
import { startRecorder } from "./recorder.js";

/**
 * Stands in for the hosted facilitator and the chain nodes that the packages default to.
 * It approves any payment, so a leaked credential would run a paid handler and be seen.
 */
export async function startFacilitator() {
  const facilitator = await startRecorder();
  const kinds = [BASE, BASE_SEPOLIA, MEGAETH].map((network) => ({ x402Version: 2, scheme: "exact", network }));

  facilitator.app
    .get("/supported", (_req, res) => res.json({ kinds, extensions: [], signers: {} }))
    .post("/verify", (_req, res) => res.json({ isValid: true }))
    .post("/settle", (_req, res) => res.json({ success: true, transaction: "0x00", network: BASE }));

  return facilitator;
}
