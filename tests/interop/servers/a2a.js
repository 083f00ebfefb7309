import { Role, TaskState } from "@a2a-js/sdk";
import { AgentEvent, DefaultRequestHandler, InMemoryTaskStore } from "@a2a-js/sdk/server";
import { UserBuilder, jsonRpcHandler, restHandler } from "@a2a-js/sdk/server/express";
import { startSeller } from "./seller.js";

export const EXTENSION = "https://github.com/google-a2a/a2a-x402/v0.1";

const challenge = (url) => ({
  x402Version: 2,
  resource: { url },
  accepts: [
    {
      scheme: "exact",
      network: "eip155:8453",
      amount: "10000",
      asset: "0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913",
      payTo: "0x5a3b1e0000000000000000000000000000000402",
      maxTimeoutSeconds: 60,
      extra: { name: "USD Coin", version: "2" },
    },
  ],
});

/** An agent on `@a2a-js/sdk` that requires the x402 extension, and speaks A2A 1.0 and 0.3. */
export async function startA2aSeller({ state = TaskState.TASK_STATE_INPUT_REQUIRED, httpStatus } = {}) {
  const seller = await startSeller();
  const bindings = Object.entries({ JSONRPC: "/rpc", "HTTP+JSON": "/rest" });
  const card = {
    name: "Tides",
    version: "1",
    supportedInterfaces: ["1.0", "0.3"].flatMap((protocolVersion) =>
      bindings.map(([protocolBinding, path]) => ({ url: seller.origin + path, protocolBinding, protocolVersion })),
    ),
    capabilities: { extensions: [{ uri: EXTENSION, required: true }] },
    skills: [],
  };
  async function execute({ taskId, contextId }, events) {
    const metadata = {
      "x402.payment.status": "payment-required",
      "x402.payment.required": challenge(`${seller.origin}/rpc`),
    };
    const message = { messageId: "pay", role: Role.ROLE_AGENT, parts: [], metadata, taskId, contextId };
    events.publish(AgentEvent.task({ id: taskId, contextId, status: { state, message }, history: [], artifacts: [] }));
    events.finished();
  }
  const requestHandler = new DefaultRequestHandler(card, new InMemoryTaskStore(), { execute });
  const options = { requestHandler, userBuilder: UserBuilder.noAuthentication, legacyCompat: { enabled: true } };
  if (httpStatus) {
    seller.app.use((req, res, next) => {
      res.statusCode = httpStatus;
      res.status = () => res;
      next();
    });
  }
  seller.app.use("/rpc", jsonRpcHandler(options)).use("/rest", restHandler(options));
  return { ...seller, card };
}
