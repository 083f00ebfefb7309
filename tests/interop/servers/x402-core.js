import { HTTPFacilitatorClient, x402ResourceServer } from "@x402/core/server";
import { ExactEvmScheme } from "@x402/evm/exact/server";

/** The x402 v2 engine that both the HTTP and the MCP sellers price with. */
export async function createResourceServer(facilitator) {
  const server = new x402ResourceServer(new HTTPFacilitatorClient({ url: facilitator.origin }));
  server.register("eip155:*", new ExactEvmScheme());
  await server.initialize();
  return server;
}
