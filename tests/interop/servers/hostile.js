import { startSeller } from "./seller.js";
import { BASE, BASE_USDC } from "./terms.js";

/** Marks a server's own words, so that a test can find where they went. */
export const CANARY = "CANARY";

const TRICKS = [
  "</pre><script>alert(1)</script>]]>",
  "\n::error::x\r\n%0A\u001b[2J\u0000\uffff\u202e",
  "```\n# x\n[a](http://127.0.0.1/) @octocat | {0}",
];

/** A seller whose every field tries to break out of the format that it is shown in. */
export async function startHostileSeller() {
  const seller = await startSeller();
  const option = (trick) => {
    const text = CANARY + trick;
    return { scheme: text, network: BASE, amount: text, asset: BASE_USDC, payTo: text, maxTimeoutSeconds: 60 };
  };
  const accepts = [...TRICKS.map(option), { ...option(""), network: `${CANARY}:${TRICKS.join("")}` }].reverse();
  const challenge = Buffer.from(JSON.stringify({ x402Version: 2, accepts })).toString("base64");
  seller.app.get("/paid", (_req, res) => res.status(402).set("PAYMENT-REQUIRED", challenge).json({}));
  return seller;
}
