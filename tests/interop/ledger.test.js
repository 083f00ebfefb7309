import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { encodePaymentRequiredHeader } from "@x402/core/http";
import { authorizationTypes } from "@x402/evm";
import { concat, sha256, toBytes, toHex } from "viem";
import { generatePrivateKey, privateKeyToAccount } from "viem/accounts";
import { deployToken, startChain } from "./servers/chain.js";
import { startSite } from "./servers/site.js";
import { serve } from "./support/fixture.js";
import { audit, json } from "./support/tollscope.js";

const RECORD = '{"atrVersion":"1","id":"a-sale"}';
const H = sha256(toBytes(RECORD));

test("H is read back from a payment that a real EIP-3009 token settled", async (t) => {
  const [chain, site] = [await serve(t, startChain), await serve(t, startSite)];
  const payer = privateKeyToAccount(generatePrivateKey());
  const [token, lookAlike] = [await deployToken(chain, payer.address), await deployToken(chain, payer.address)];

  const info = { type: "sha256", value: H, legalContextUrl: `${site.origin}/record` };
  const offer = { scheme: "exact", network: "eip155:31337", amount: "10000", asset: token.address, payTo: chain.owner };
  const header = encodePaymentRequiredHeader({ x402Version: 2, accepts: [offer], extensions: { legalContext: { info } } });
  const challenge = join(site.folder, "paid.http");
  writeFileSync(challenge, `HTTP/1.1 402 Payment Required\r\nPAYMENT-REQUIRED: ${header}\r\n\r\n`);
  site.routes.set("/record", () => ({ body: RECORD }));

  const archive = join(site.folder, "archive");
  const read = (transaction) =>
    audit(site, "--challenge", challenge, "--transaction", transaction, "--rpc", chain.rpc, "--archive", archive);
  async function pay({ address, call }, nonce) {
    const message = { from: payer.address, to: chain.owner, value: 10_000n, validAfter: 0n, validBefore: 2n ** 40n, nonce };
    const domain = { name: "USDC", version: "2", chainId: 31337, verifyingContract: address };
    const typed = { domain, types: authorizationTypes, primaryType: "TransferWithAuthorization", message };
    const receipt = await call("transferWithAuthorization", ...Object.values(message), await payer.signTypedData(typed));
    assert.equal(receipt.status, "success");
    return receipt.transactionHash;
  }

  await t.test("when the nonce is H", async () => {
    const report = await read(await pay(token, H));
    assert.deepEqual([report.headline, report["R6.3"].result, report["R6.4"].result], ["provable", "met", "met"]);
    assert.doesNotMatch(report["R6.4"].warnings.join(), /no transfer/);
  });
  await t.test("and not from the same log of another contract", async () => {
    assert.equal((await read(await pay(lookAlike, H)))["R6.4"].result, "not_met");
  });
  await t.test("nor from a stock client's random nonce", async () => {
    assert.equal((await read(await pay(token, generatePrivateKey())))["R6.4"].result, "not_met");
  });
  await t.test("nor from an agreement's digest of H", async () => {
    const { result, reason } = (await read(await pay(token, sha256(concat([toHex("lcp-agreement-v1"), H])))))["R6.4"];
    assert.match(`${result} ${reason}`, /^not_met .*committed, not recoverable/);
  });
  await t.test("and a transaction that the node lacks is pending", async () => {
    assert.equal((await read(H))["R6.4"].result, "not_tested");
  });
  await t.test("and each reading replays with the node gone", async () => {
    chain.close();
    const { passed, audits } = await json("verify", "--archive", archive);
    assert.deepEqual({ passed, audits }, { passed: true, audits: 5 });
  });
});
