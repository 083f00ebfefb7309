import assert from "node:assert/strict";

const EXIT_CODES = { quoted: 0, answered_no_quote: 1, blocked_or_challenged: 3 };
const QUOTE_FIELDS = ["rail", "scheme", "network", "asset", "amount", "pay_to"];

// The output may gain fields, so only the named ones are compared.
const pick = (object, keys) => Object.fromEntries(keys.map((key) => [key, object[key]]));

/** Compares the observation with `expected`, and the exit code with its outcome. */
export function assertGrade({ exitCode, observation }, expected) {
  const wanted = { probe_class: "executed", published: true, quotes: [], ...expected };
  const quotes = observation.quotes.map((quote) => pick(quote, QUOTE_FIELDS));
  assert.deepEqual(pick({ ...observation, quotes }, Object.keys(wanted)), wanted);
  const offers = [...quotes, ...(observation.uncounted_quotes ?? [])];
  assert.equal(observation.prices.length, offers.length, "one price for each offer");
  assert.equal(exitCode, EXIT_CODES[wanted.outcome], "exit code");
}

export function assertQuoted(result, expected) {
  assertGrade(result, { outcome: "quoted", status: 402, ...expected });
}

export function assertNoQuote(result, expected) {
  assertGrade(result, { outcome: "answered_no_quote", ...expected });
}

export function assertSubCode({ observation }, code) {
  assert.ok(observation.sub_codes.includes(code), `no ${code} among [${observation.sub_codes}]`);
}
