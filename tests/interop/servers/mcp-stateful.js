import { randomUUID } from "node:crypto";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { toolServerFactory } from "./mcp-tools.js";
import { startSeller } from "./seller.js";

/** An MCP server at `/mcp` that demands a session. `openedSessions` and `closedSessions` list their ids. */
export async function startStatefulMcpSeller() {
  const seller = await startSeller();
  const createServer = await toolServerFactory(seller);
  const transports = new Map();
  const openedSessions = [];
  const closedSessions = [];

  async function createTransport() {
    const transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized(id) {
        openedSessions.push(id);
        transports.set(id, transport);
      },
      onsessionclosed(id) {
        closedSessions.push(id);
        transports.delete(id);
      },
    });
    await createServer().connect(transport);
    return transport;
  }

  seller.app.all("/mcp", async (req, res) => {
    const id = req.get("mcp-session-id");
    // A call with no session goes to a fresh transport, so that the refusal is the SDK's own.
    const transport = id ? transports.get(id) : await createTransport();
    if (transport) await transport.handleRequest(req, res, req.body);
    else res.sendStatus(404);
  });

  return { ...seller, openedSessions, closedSessions };
}
