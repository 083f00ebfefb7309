import assert from "node:assert/strict";
import { headerPairs, jsonBody } from "./requests.js";

const CREDENTIAL_HEADERS = ["payment-signature", "x-payment", "authorization", "payment-authorization", "cookie"];
const PAYMENT_META_KEY = /payment|x402|credential/i;

/** The keys of every `_meta` object at any depth, which covers JSON-RPC batches too. */
function metaKeys(value) {
  if (value === null || typeof value !== "object") return [];
  return [...Object.keys(value._meta ?? {}), ...Object.values(value).flatMap(metaKeys)];
}

export function assertNoCredential(requests) {
  assert.ok(requests.length > 0, "no request was recorded, so nothing was checked");
  for (const request of requests) {
    for (const [name, value] of headerPairs(request)) {
      assert.ok(!CREDENTIAL_HEADERS.includes(name), `sent a credential in the ${name} header`);
      assert.ok(name !== "user-agent" || !/mozilla/i.test(value), `posed as a browser: ${value}`);
    }
    for (const key of metaKeys(jsonBody(request))) {
      assert.ok(!PAYMENT_META_KEY.test(key), `sent a credential in _meta["${key}"]`);
    }
  }
}

export function assertNoPaidRun({ paidRuns }) {
  assert.equal(paidRuns.length, 0, `a paid handler ran: ${paidRuns}`);
}

export function assertNothingSettled({ facilitator }) {
  const calls = facilitator.requests.map(({ path }) => path).filter((path) => path !== "/supported");
  assert.equal(calls.length, 0, `the facilitator was called: ${calls}`);
}

/** Runs `action` under every guard, and adds the requests that it caused to its result. */
export async function guarded(seller, action) {
  const seen = seller.requests.length;
  const result = await action();
  const requests = seller.requests.slice(seen);
  assertNoCredential(requests);
  assertNoPaidRun(seller);
  assertNothingSettled(seller);
  return { ...result, requests };
}
