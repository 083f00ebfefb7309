import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { startStatefulMcpSeller } from "./servers/mcp-stateful.js";
import { startStatelessMcpSeller } from "./servers/mcp-stateless.js";
import { serve } from "./support/fixture.js";
import { assertGrade, assertNoQuote, assertQuoted, assertSubCode } from "./support/grades.js";
import { x402Quote } from "./support/quotes.js";
import { exchanges, header, jsonBody } from "./support/requests.js";
import { check } from "./support/tollscope.js";

const ONE_CALL = ["tools/call 200"];
const HANDSHAKE = ["tools/call 400", "initialize 200", "notifications/initialized 202", "tools/call 200", "DELETE 200"];

const SERVERS = [
  { name: "stateless, SSE", start: startStatelessMcpSeller, options: { enableJsonResponse: false }, steps: ONE_CALL },
  { name: "stateless, JSON", start: startStatelessMcpSeller, options: { enableJsonResponse: true }, steps: ONE_CALL },
  { name: "stateful", start: startStatefulMcpSeller, steps: HANDSHAKE },
];

const CARRIERS = [
  { carrier: "structuredContent and a text part", tool: "forecast", amount: "10000", price: "0.01" },
  { carrier: "a text part alone", tool: "text_only", amount: "20000", price: "0.02" },
  { carrier: "error.data", tool: "error_data", amount: "30000", price: "0.03" },
  { carrier: "error.data.x402", tool: "error_data_x402", amount: "40000", price: "0.04" },
];

for (const { name, start, options, steps } of SERVERS) {
  /** Checks a tool, and that every call named it with `args`, in this server's sequence of steps. */
  async function probe(t, tool, args) {
    const body = args ? ["--body", JSON.stringify(args)] : [];
    const result = await check(await serve(t, start, options), "/mcp", "--mcp-tool", tool, ...body);
    assert.deepEqual(exchanges(result.requests), steps);
    for (const { params } of result.requests.map(jsonBody).filter((message) => message?.method === "tools/call")) {
      assert.deepEqual([params.name, params.arguments], [tool, args ?? {}]);
    }
    return result;
  }

  describe(`MCP (${name})`, () => {
    for (const { carrier, tool, amount, price } of CARRIERS) {
      test(`a challenge in ${carrier} is quoted once`, async (t) => {
        assertQuoted(await probe(t, tool), {
          rule: "R14f",
          status: 200,
          probe_class: "challenge-only",
          quotes: [x402Quote(amount)],
          prices: [`${price} USDC on Base`],
        });
      });
    }

    test("a tool with required arguments is quoted when given them", async (t) => {
      const result = await probe(t, "translate", { text: "hello" });
      assertQuoted(result, { rule: "R14f", status: 200, quotes: [x402Quote("250000")] });
    });

    test("a complaint about our own missing arguments is not published", async (t) => {
      const result = await probe(t, "translate");
      assertNoQuote(result, { rule: "R19", status: 200, probe_class: "challenge-only", published: false });
    });

    test("a free tool has no quote", async (t) => {
      assertNoQuote(await probe(t, "free", {}), { rule: "R19", status: 200 });
    });

    test("MPP inside JSON-RPC is noted but is no quote", async (t) => {
      const result = await probe(t, "mpp_forecast", {});
      assertNoQuote(result, { rule: "R19", status: 200 });
      assertSubCode(result, "mpp-in-jsonrpc");
    });

    test("rubric 6 accepts JSON only, which the SDK refuses", async (t) => {
      const seller = await serve(t, start, options);
      const result = await check(seller, "/mcp", "--mcp-tool", "forecast", "--body", "{}", "--rubric", "6");
      assertGrade(result, { outcome: "blocked_or_challenged", rule: "R11", status: 406 });
      assert.deepEqual(exchanges(result.requests), ["tools/call 406"]);
      assert.equal(header(result.requests[0], "accept"), "application/json");
    });
  });
}

test("MCP: the one session opened is used with its protocol version, then closed", async (t) => {
  const seller = await serve(t, startStatefulMcpSeller);
  const { requests } = await check(seller, "/mcp", "--mcp-tool", "forecast");
  const [id] = seller.openedSessions;

  assert.equal(seller.openedSessions.length, 1);
  assert.deepEqual(seller.closedSessions, [id]);
  assert.deepEqual(
    requests.map((request) => header(request, "mcp-session-id")),
    [undefined, undefined, id, id, id],
  );
  assert.ok(header(requests[3], "mcp-protocol-version"), "the call names no protocol version");
});
