import { McpServer, createMcpHandler } from "@modelcontextprotocol/server";
import { z } from "zod";
import { startSeller } from "./seller.js";
import { BASE, PAYEE } from "./terms.js";
import { createResourceServer } from "./x402-core.js";

const inHeader = (schema, name) => schema.optional().meta({ "x-mcp-header": name });

const TOOLS = {
  forecast: {},
  "prévision_天気": {},
  regional: {
    region: inHeader(z.string(), "Region"),
    days: inHeader(z.int(), "Days"),
    options: z.object({ metric: inHeader(z.boolean(), "Metric") }).optional(),
  },
};

/** An MCP server at `/mcp` that speaks revision 2026-07-28, and no other if `legacy` is "reject". */
export async function start2026McpSeller({ legacy } = {}) {
  const seller = await startSeller();
  const x402 = await createResourceServer(seller.facilitator);
  const accepts = await x402.buildPaymentRequirements({ scheme: "exact", network: BASE, payTo: PAYEE, price: "$0.01" });
  const challenge = await x402.createPaymentRequiredResponse(accepts, { url: "mcp://tool/forecast" }, "Payment required");
  const unpaid = { content: [{ type: "text", text: JSON.stringify(challenge) }], structuredContent: challenge, isError: true };

  function createServer() {
    const server = new McpServer({ name: "interop-seller", version: "1.0.0" });
    for (const [name, shape] of Object.entries(TOOLS)) server.registerTool(name, { inputSchema: z.object(shape) }, () => unpaid);
    return server;
  }
  const handler = createMcpHandler(createServer, { legacy });

  seller.app.post("/mcp", async (req, res) => {
    const request = new Request(seller.origin + req.originalUrl, { method: "POST", headers: req.headers, body: JSON.stringify(req.body) });
    const response = await handler.fetch(request);
    res.status(response.status).set(Object.fromEntries(response.headers)).end(await response.text());
  });

  return seller;
}
