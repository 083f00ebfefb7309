import assert from "node:assert/strict";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { x402Client, x402HTTPClient } from "@x402/core/client";
import { registerExactEvmScheme } from "@x402/evm/exact/client";
import { ExactSvmScheme } from "@x402/svm/exact/client";
import { generateKeyPairSigner } from "@solana/kit";
import { generatePrivateKey, privateKeyToAccount } from "viem/accounts";
import { SOLANA_TOKENS, challenges, solanaChallenges } from "./support/challenges.js";
import { scratch } from "./support/fixture.js";
import { tollscope } from "./support/tollscope.js";

const MIXTURES = Number(process.env.MIXTURES ?? 500);

/** The client as it comes, with keys that are made for this run and hold nothing. */
async function stockClient() {
  const solana = new ExactSvmScheme(await generateKeyPairSigner(), { rpcUrl: "http://127.0.0.1:9/" });
  // What the scheme would ask a node about each mint.
  for (const [network, { asset, decimals, tokenProgram }] of SOLANA_TOKENS) {
    solana.mintCache.set(`${network}:${asset}`, { decimals, programAddress: tokenProgram });
  }
  const client = new x402Client().register("solana:*", solana);
  registerExactEvmScheme(client, { signer: privateKeyToAccount(generatePrivateKey()) });
  return new x402HTTPClient(client);
}

async function signs(client, { headers, body }) {
  try {
    const challenge = client.getPaymentRequiredResponse((name) => new Headers(headers).get(name), JSON.parse(body));
    const { payload } = await client.createPaymentPayload(challenge);
    return Boolean(payload.signature ?? payload.transaction);
  } catch {
    return false;
  }
}

async function gradeAll(folder, cases) {
  const files = cases.map((_, index) => join(folder, `${index}.http`));
  for (const [index, { headers, body }] of cases.entries()) {
    const lines = Object.entries(headers).map(([name, value]) => `${name}: ${value}\r\n`);
    await writeFile(files[index], `HTTP/1.1 402 Payment Required\r\n${lines.join("")}\r\n${body}`);
  }
  const { stdout } = await tollscope("grade", "--json", ...files);
  return stdout.trimEnd().split("\n").map((line) => JSON.parse(line));
}

test("we never call payable what the official client refuses, and name why we are stricter", async (t) => {
  const sent = t.mock.method(globalThis, "fetch", () => Promise.reject(new Error("nothing may be sent")));
  const [client, cases] = [await stockClient(), [...challenges(MIXTURES), ...solanaChallenges()]];
  const graded = await gradeAll(await scratch(t), cases);
  assert.equal(graded.length, cases.length);

  const tally = { bothPay: 0, bothRefuse: 0, stricter: 0 };
  const reasons = new Set();
  for (const [index, { payers, findings, not_checked }] of graded.entries()) {
    const { verdict, because } = payers.find(({ party }) => party === "x402-client");
    const signed = await signs(client, cases[index]);
    if (verdict === "yes") {
      assert.ok(signed, `we said yes, and the client refused ${cases[index].label}`);
      tally.bothPay++;
    } else if (signed) {
      const named = because.filter((id) => [...findings, ...not_checked].some((entry) => entry.id === id));
      assert.ok(named.length > 0, `we said ${verdict} with no finding, and the client signed ${cases[index].label}`);
      named.forEach((id) => reasons.add(id));
      tally.stricter++;
    } else {
      tally.bothRefuse++;
    }
  }

  t.diagnostic(`${cases.length} challenges: ${JSON.stringify(tally)}; stricter for ${[...reasons].sort().join(", ")}`);
  assert.equal(sent.mock.callCount(), 0, "the client tried to send something");
  // Refusing everything would pass the checks above.
  assert.ok(tally.bothPay > 200 && tally.bothRefuse > 200 && tally.stricter < cases.length / 8, JSON.stringify(tally));
  assert.ok(reasons.has("eip712-domain-mismatch") && reasons.has("payee-invalid"));
});
