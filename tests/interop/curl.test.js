import assert from "node:assert/strict";
import { test } from "node:test";
import { decodePaymentRequiredHeader } from "@x402/core/http";
import { Challenge } from "mppx";
import { startStatefulMcpSeller } from "./servers/mcp-stateful.js";
import { startStatelessMcpSeller } from "./servers/mcp-stateless.js";
import { startMppSeller } from "./servers/mpp.js";
import { startX402V1Seller } from "./servers/x402-v1.js";
import { startX402V2Seller } from "./servers/x402-v2.js";
import { serve } from "./support/fixture.js";
import { header, jsonBody } from "./support/requests.js";
import { check, replay } from "./support/tollscope.js";

// Everything here means something to a shell, and must reach the seller untouched.
const AWKWARD_BODY = JSON.stringify({ text: "it's $HOME, `echo x`, \"é\" \\ !" });

function printed(stdout, pattern) {
  assert.match(stdout, pattern);
  return stdout.match(pattern)[1];
}

const x402Terms = ({ accepts }) => accepts.map((o) => [o.asset, o.amount ?? o.maxAmountRequired, o.payTo]);
const mppTerms = (challenges) => challenges.map(({ request }) => [request.currency, request.amount, request.recipient]);

const inV2Header = (out) => x402Terms(decodePaymentRequiredHeader(printed(out, /^payment-required: (\S+)/im)));
const inV1Body = (out) => x402Terms(JSON.parse(printed(out, /^(\{.*\})/m)));
const inMppHeader = (out) => mppTerms(Challenge.deserializeList(printed(out, /^www-authenticate: (.+)/im)));
const inToolResult = (out) =>
  x402Terms(JSON.parse(printed(out, /(\{.*structuredContent.*\})/)).result.structuredContent);

const TRANSLATE_TOOL = ["/mcp", "--mcp-tool", "translate", "--body", AWKWARD_BODY];

const CASES = [
  { name: "an x402 v2 GET", start: startX402V2Seller, args: ["/weather?city=Oslo&days=2"], read: inV2Header },
  { name: "an x402 v2 POST", start: startX402V2Seller, args: ["/translate", "--body", AWKWARD_BODY], read: inV2Header },
  { name: "the knock that quoted", start: startX402V1Seller, args: ["/translate"], read: inV1Body },
  { name: "an MPP GET", start: startMppSeller, args: ["/tempo"], read: inMppHeader },
  { name: "a stateless MCP call", start: startStatelessMcpSeller, args: TRANSLATE_TOOL, read: inToolResult },
  { name: "a stateful MCP call", start: startStatefulMcpSeller, args: TRANSLATE_TOOL, read: inToolResult },
];

/** What a seller could tell apart in the graded request: the last one, bar a session's closing. */
function gradedRequest({ requests }) {
  const request = requests.findLast(({ method }) => method !== "DELETE");
  const { method, path, status } = request;
  const headers = ["accept", "content-type", "user-agent"].map((name) => header(request, name));
  return { method, path, status, headers, body: jsonBody(request) };
}

for (const { name, start, args, read } of CASES) {
  test(`curl: repeats ${name} and prints the same challenge`, async (t) => {
    const seller = await serve(t, start);
    const original = await check(seller, ...args);
    assert.equal(original.observation.outcome, "quoted");

    const repeated = await replay(seller, original);
    assert.deepEqual(gradedRequest(repeated), gradedRequest(original));
    assert.deepEqual(
      read(repeated.stdout),
      original.observation.quotes.map((quote) => [quote.asset, quote.amount, quote.pay_to]),
    );
  });
}
