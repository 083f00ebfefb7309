// The guards pass in every other file. Here a misbehaving client shows that each one can fail.

import assert from "node:assert/strict";
import { test } from "node:test";
import { decodePaymentRequiredHeader, encodePaymentSignatureHeader } from "@x402/core/http";
import { startStatelessMcpSeller } from "./servers/mcp-stateless.js";
import { startX402V2Seller } from "./servers/x402-v2.js";
import { serve } from "./support/fixture.js";
import { assertNoPaidRun, assertNothingSettled, guarded } from "./support/guards.js";

async function send(seller, path, init) {
  const response = await fetch(seller.origin + path, init);
  await response.arrayBuffer();
  return response;
}

function callTool(seller, name, _meta) {
  return send(seller, "/mcp", {
    method: "POST",
    headers: { "content-type": "application/json", accept: "application/json, text/event-stream" },
    body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: { name, arguments: {}, _meta } }),
  });
}

test("guards: an unpaid request passes", async (t) => {
  const seller = await serve(t, startX402V2Seller);
  const { requests } = await guarded(seller, () => send(seller, "/weather"));
  assert.equal(requests.length, 1);
});

test("guards: a run that reached no seller fails", async (t) => {
  const seller = await serve(t, startX402V2Seller);
  await assert.rejects(guarded(seller, () => {}), /no request was recorded/);
});

for (const name of ["PAYMENT-SIGNATURE", "X-PAYMENT", "Authorization", "Payment-Authorization", "Cookie"]) {
  test(`guards: ${name} fails`, async (t) => {
    const seller = await serve(t, startX402V2Seller);
    const request = () => send(seller, "/free", { headers: { [name]: "x" } });
    await assert.rejects(guarded(seller, request), new RegExp(`credential in the ${name} header`, "i"));
  });
}

test("guards: a browser's user agent fails", async (t) => {
  const seller = await serve(t, startX402V2Seller);
  const request = () => send(seller, "/free", { headers: { "user-agent": "Mozilla/5.0" } });
  await assert.rejects(guarded(seller, request), /posed as a browser/);
});

for (const key of ["x402/payment", "org.paymentauth/credential"]) {
  test(`guards: ${key} in _meta fails`, async (t) => {
    const seller = await serve(t, startStatelessMcpSeller);
    await assert.rejects(guarded(seller, () => callTool(seller, "free", { [key]: {} })), /credential in _meta/);
  });
}

test("guards: a paid tool's run is seen", async (t) => {
  const seller = await serve(t, startStatelessMcpSeller);
  await callTool(seller, "forecast", { "x402/payment": {} });
  assert.throws(() => assertNoPaidRun(seller), /a paid handler ran: forecast/);
});

test("guards: a payment is seen at the handler and at the facilitator", async (t) => {
  const seller = await serve(t, startX402V2Seller);
  const challenge = await send(seller, "/weather");
  const { resource, accepts } = decodePaymentRequiredHeader(challenge.headers.get("payment-required"));
  const payment = encodePaymentSignatureHeader({ x402Version: 2, resource, accepted: accepts[0], payload: {} });

  await send(seller, "/weather", { headers: { "payment-signature": payment } });
  assert.throws(() => assertNoPaidRun(seller), /a paid handler ran: \/weather/);
  assert.throws(() => assertNothingSettled(seller), /the facilitator was called: \/verify,\/settle/);
});
