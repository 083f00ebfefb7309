import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { McpError } from "@modelcontextprotocol/sdk/types.js";
import { Mppx, Transport } from "mppx/server";
import { z } from "zod";
import { accepting, tempoCharge } from "./mpp-methods.js";
import { BASE, PAYEE } from "./terms.js";
import { createResourceServer } from "./x402-core.js";

// The only error code whose data the SDK lets out of a tool; any other is flattened to prose.
const PAYMENT_REQUIRED = -32042;

const text = (value) => ({ content: [{ type: "text", text: value }] });

const inResult = (challenge) => ({ ...text(JSON.stringify(challenge)), structuredContent: challenge, isError: true });

const inTextOnly = (challenge) => ({ ...text(JSON.stringify(challenge)), isError: true });

function inError(data) {
  throw new McpError(PAYMENT_REQUIRED, "Payment required", data);
}

/** Returns a factory, because the SDK binds an `McpServer` to one transport for life. */
export async function toolServerFactory(seller) {
  const x402 = await createResourceServer(seller.facilitator);
  const mpp = Mppx.create({ ...accepting(tempoCharge(seller.facilitator)), transport: Transport.mcpSdk() });

  function runPaid(tool) {
    seller.paidRuns.push(tool);
    return text("paid");
  }

  function addX402Tool(server, tool, { price, carry, inputSchema = {} }) {
    server.registerTool(tool, { inputSchema }, async (_args, extra) => {
      if (extra._meta?.["x402/payment"]) return runPaid(tool);
      const accepts = await x402.buildPaymentRequirements({ scheme: "exact", network: BASE, payTo: PAYEE, price });
      const resource = { url: `mcp://tool/${tool}` };
      return carry(await x402.createPaymentRequiredResponse(accepts, resource, "Payment required"));
    });
  }

  return () => {
    const server = new McpServer({ name: "interop-seller", version: "1.0.0" });

    addX402Tool(server, "forecast", { price: "$0.01", carry: inResult });
    addX402Tool(server, "text_only", { price: "$0.02", carry: inTextOnly });
    addX402Tool(server, "error_data", { price: "$0.03", carry: inError });
    addX402Tool(server, "error_data_x402", { price: "$0.04", carry: (challenge) => inError({ x402: challenge }) });
    addX402Tool(server, "translate", { price: "$0.25", carry: inResult, inputSchema: { text: z.string() } });

    server.registerTool("mpp_forecast", { inputSchema: {} }, async (_args, extra) => {
      const payment = await mpp.charge({ amount: "0.01" })(extra);
      if (payment.status === 402) throw payment.challenge;
      return payment.withReceipt(runPaid("mpp_forecast"));
    });
    server.registerTool("free", { inputSchema: {} }, () => text("free"));

    return server;
  };
}
