import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { toolServerFactory } from "./mcp-tools.js";
import { startSeller } from "./seller.js";

/** An MCP server at `/mcp` with no sessions. It replies in SSE unless `enableJsonResponse`. */
export async function startStatelessMcpSeller({ enableJsonResponse = false } = {}) {
  const seller = await startSeller();
  const createServer = await toolServerFactory(seller);

  seller.app.post("/mcp", async (req, res) => {
    const server = createServer();
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined, enableJsonResponse });
    res.on("close", () => server.close());
    await server.connect(transport);
    await transport.handleRequest(req, res, req.body);
  });

  return seller;
}
