import assert from "node:assert/strict";
import { test } from "node:test";
import { start2026McpSeller } from "./servers/mcp-2026.js";
import { serve } from "./support/fixture.js";
import { assertQuoted } from "./support/grades.js";
import { x402Quote } from "./support/quotes.js";
import { exchanges, header } from "./support/requests.js";
import { check } from "./support/tollscope.js";

const TWO_CALLS = ["tools/call 400", "tools/call 200"];
const WITH_LIST = ["tools/call 400", "tools/call 400", "tools/list 200", "tools/call 200"];

async function quoted(t, tool, args, steps, options = { legacy: "reject" }) {
  // The SDK advises against a name that is not ASCII, on every request.
  t.mock.method(console, "warn", () => {});
  const seller = await serve(t, start2026McpSeller, options);
  const result = await check(seller, "/mcp", "--mcp-tool", tool, "--body", JSON.stringify(args));
  assert.deepEqual(exchanges(result.requests), steps);
  assertQuoted(result, { rule: "R14f", status: 200, quotes: [x402Quote("10000")] });
  return result.requests.at(-1);
}

test("MCP 2026: a plain tool needs no list", (t) => quoted(t, "forecast", {}, TWO_CALLS));

test("MCP 2026: a server that also takes older calls gets one", (t) => quoted(t, "regional", { region: "eu" }, ["tools/call 200"], {}));

test("MCP 2026: a name that is not ASCII is encoded", async (t) => {
  const call = await quoted(t, "prévision_天気", {}, TWO_CALLS);
  assert.match(header(call, "mcp-name"), /^=\?base64\?/);
});

test("MCP 2026: arguments of each type are repeated in headers, at any depth", async (t) => {
  const call = await quoted(t, "regional", { region: "eu west", days: -3, options: { metric: false } }, WITH_LIST);
  assert.deepEqual(["region", "days", "metric"].map((name) => header(call, `mcp-param-${name}`)), ["eu west", "-3", "false"]);
});

for (const region of ["Zürich", " padded ", "a\r\nCookie: b", "=?base64?YQ==?=", ""]) {
  test(`MCP 2026: the argument ${JSON.stringify(region)} is encoded`, (t) => quoted(t, "regional", { region }, WITH_LIST));
}
