import assert from "node:assert/strict";
import { test } from "node:test";
import { BASE_SEPOLIA_USDC } from "./servers/terms.js";
import { startX402V1Seller } from "./servers/x402-v1.js";
import { serve } from "./support/fixture.js";
import { assertQuoted } from "./support/grades.js";
import { x402Quote } from "./support/quotes.js";
import { exchanges } from "./support/requests.js";
import { check } from "./support/tollscope.js";

const probe = async (t, ...args) => check(await serve(t, startX402V1Seller), ...args);

const TRANSLATE = {
  rule: "R14b",
  quotes: [x402Quote("250000", { network: "base-sepolia", asset: BASE_SEPOLIA_USDC })],
};

test("x402 v1: a GET route is quoted from the body, with its network name as sent", async (t) => {
  const result = await probe(t, "/weather");
  assertQuoted(result, {
    rule: "R14b",
    quotes: [x402Quote("10000", { network: "base" })],
    prices: ["0.01 USDC on Base"],
  });
  assert.deepEqual(exchanges(result.requests), ["GET 402"]);
});

test("x402 v1: a POST-only route is found by one knock after the 404", async (t) => {
  const result = await probe(t, "/translate");
  assertQuoted(result, { ...TRANSLATE, probe_class: "challenge-only" });
  assert.deepEqual(exchanges(result.requests), ["GET 404", "POST 402"]);
});

test("x402 v1: a POST with an example body is an executed probe", async (t) => {
  const result = await probe(t, "/translate", "--body", '{"text":"hello"}');
  assertQuoted(result, TRANSLATE);
  assert.deepEqual(exchanges(result.requests), ["POST 402"]);
});
