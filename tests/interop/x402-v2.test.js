import assert from "node:assert/strict";
import { test } from "node:test";
import { BASE_SEPOLIA, BASE_SEPOLIA_USDC, HUGE_AMOUNT, MEGAETH, MEGAETH_USD, OTHER_PAYEE } from "./servers/terms.js";
import { startX402V2Seller } from "./servers/x402-v2.js";
import { serve } from "./support/fixture.js";
import { assertNoQuote, assertQuoted, assertSubCode } from "./support/grades.js";
import { x402Quote } from "./support/quotes.js";
import { exchanges, header, jsonBody } from "./support/requests.js";
import { check } from "./support/tollscope.js";

const probe = async (t, ...args) => check(await serve(t, startX402V2Seller), ...args);

const TRANSLATE = { rule: "R14a", quotes: [x402Quote("250000")], prices: ["0.25 USDC on Base"] };

test("x402 v2: a GET route is quoted from the header in one request", async (t) => {
  const result = await probe(t, "/weather");
  assertQuoted(result, { rule: "R14a", quotes: [x402Quote("10000")], prices: ["0.01 USDC on Base"] });
  assert.deepEqual(exchanges(result.requests), ["GET 402"]);
});

test("x402 v2: a POST-only route is found by one knock after the 404", async (t) => {
  const result = await probe(t, "/translate");
  assertQuoted(result, { ...TRANSLATE, probe_class: "challenge-only" });
  assert.deepEqual(exchanges(result.requests), ["GET 404", "POST 402"]);
  assert.equal(result.requests[1].body, "{}");
});

test("x402 v2: --method POST with no body is a knock", async (t) => {
  const result = await probe(t, "/translate", "--method", "POST");
  assertQuoted(result, { ...TRANSLATE, probe_class: "challenge-only" });
  assert.deepEqual(exchanges(result.requests), ["POST 402"]);
  assert.equal(result.requests[0].body, "{}");
});

test("x402 v2: --body implies POST and is an executed probe", async (t) => {
  const result = await probe(t, "/translate", "--body", '{"text":"héllo"}');
  assertQuoted(result, TRANSLATE);
  assert.deepEqual(exchanges(result.requests), ["POST 402"]);
  assert.deepEqual(jsonBody(result.requests[0]), { text: "héllo" });
  assert.match(header(result.requests[0], "content-type"), /^application\/json/);
});

test("x402 v2: a stated method is not second-guessed", async (t) => {
  const result = await probe(t, "/translate", "--method", "GET");
  assertNoQuote(result, { rule: "R19", status: 404 });
  assert.deepEqual(exchanges(result.requests), ["GET 404"]);
});

test("x402 v2: two offers are both quoted, in wire order", async (t) => {
  const testnet = x402Quote("2000", { network: BASE_SEPOLIA, asset: BASE_SEPOLIA_USDC, pay_to: OTHER_PAYEE });
  const result = await probe(t, "/two-offers");
  assertQuoted(result, { rule: "R14a", quotes: [x402Quote("10000"), testnet] });
  assert.match(result.observation.prices[1], /^0\.002 USDC on Base Sepolia/);
});

test("x402 v2: an 18-decimal amount past 64 bits keeps every digit", async (t) => {
  const result = await probe(t, "/huge", "--ignore", "eip712-domain-missing", "--ignore", "token-needs-permit2");
  assertQuoted(result, { rule: "R14a", quotes: [x402Quote(HUGE_AMOUNT, { network: MEGAETH, asset: MEGAETH_USD })] });
  assert.match(result.observation.prices[0], /^25\.000000000000000001 /);
});

test("x402 v2: a free route has no quote and gets no knock", async (t) => {
  const result = await probe(t, "/free");
  assertNoQuote(result, { rule: "R19", status: 200 });
  assert.deepEqual(exchanges(result.requests), ["GET 200"]);
});

test("x402 v2: when the knock finds no wall, the GET's grade stands", async (t) => {
  const result = await probe(t, "/missing");
  assertNoQuote(result, { rule: "R19", status: 404 });
  assertSubCode(result, "method-guessed");
  assert.deepEqual(exchanges(result.requests), ["GET 404", "POST 404"]);
});
