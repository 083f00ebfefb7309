import assert from "node:assert/strict";
import { test } from "node:test";
import { startMppSeller } from "./servers/mpp.js";
import { BASE, BASE_USDC, TEMPO_OUSD } from "./servers/terms.js";
import { serve } from "./support/fixture.js";
import { assertNoQuote, assertQuoted } from "./support/grades.js";
import { mppQuote, x402Quote } from "./support/quotes.js";
import { exchanges } from "./support/requests.js";
import { check } from "./support/tollscope.js";

const probe = async (t, ...args) => check(await serve(t, startMppSeller), ...args);

test("MPP: a stock tempo charge is quoted once for each token", async (t) => {
  const result = await probe(t, "/tempo");
  assertQuoted(result, { rule: "R14d", quotes: [mppQuote("10000", { asset: TEMPO_OUSD }), mppQuote("10000")] });
  for (const price of result.observation.prices) assert.match(price, /^0\.01 \S+ on Tempo/);
  assert.deepEqual(exchanges(result.requests), ["GET 402"]);
});

test("MPP: a POST-only route is found by one knock after the 404", async (t) => {
  const result = await probe(t, "/translate");
  assertQuoted(result, { rule: "R14d", probe_class: "challenge-only", quotes: [mppQuote("250000")] });
  assert.deepEqual(exchanges(result.requests), ["GET 404", "POST 402"]);
});

test("MPP: two methods in one header are both quoted, one with no chain or payee", async (t) => {
  const card = mppQuote("150", { scheme: "stripe", network: null, asset: "usd", pay_to: null });
  assertQuoted(await probe(t, "/two-methods"), { rule: "R14d", quotes: [mppQuote("1500000"), card] });
});

test("MPP: a description that is not UTF-8 on the wire does not hide the quote", async (t) => {
  assertQuoted(await probe(t, "/non-ascii"), { rule: "R14d", quotes: [mppQuote("10000")] });
});

test("MPP: a route on both rails is quoted on both, x402 first", async (t) => {
  assertQuoted(await probe(t, "/both-rails"), {
    rule: "R14e",
    quotes: [x402Quote("10000"), mppQuote("10000", { scheme: "evm", network: BASE, asset: BASE_USDC })],
    prices: ["0.01 USDC on Base", "0.01 USDC on Base"],
  });
});

test("MPP: rubric 5 does not read the request parameter", async (t) => {
  assertNoQuote(await probe(t, "/tempo", "--rubric", "5"), { rule: "R15", status: 402 });
});

test("MPP: rubric 5 sees only the x402 side of a route on both rails", async (t) => {
  assertQuoted(await probe(t, "/both-rails", "--rubric", "5"), { rule: "R14a", quotes: [x402Quote("10000")] });
});

test("MPP: rubric 6 reads the request parameter", async (t) => {
  assertQuoted(await probe(t, "/non-ascii", "--rubric", "6"), { rule: "R14d", quotes: [mppQuote("10000")] });
});
