// The official x402 client, with keys that are made for this run and hold nothing.

import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { generateKeyPairSigner } from "@solana/kit";
import { ALGORAND_TESTNET_GENESIS_HASH, toClientAvmSigner } from "@x402/avm";
import { ExactAvmScheme } from "@x402/avm/exact/client";
import { x402Client, x402HTTPClient } from "@x402/core/client";
import { AuthCaptureEvmScheme, BatchSettlementEvmScheme, UptoEvmScheme } from "@x402/evm";
import { registerExactEvmScheme } from "@x402/evm/exact/client";
import { ExactStellarScheme } from "@x402/stellar/exact/client";
import { TOKEN_PROGRAM_ADDRESS } from "@x402/svm";
import { ExactSvmScheme } from "@x402/svm/exact/client";
import { UptoSvmScheme } from "@x402/svm/upto/client";
import { ExactSvmSchemeV1, NETWORKS as SOLANA_V1_NAMES } from "@x402/svm/v1";
import { generatePrivateKey, privateKeyToAccount } from "viem/accounts";
import { SOLANA_KEY, STELLAR_KEY } from "./challenges.js";

const REACHED_STELLAR = "the client got as far as asking a Stellar node";

/** An initialised mint of six decimals. */
const MINT = Buffer.alloc(82).fill(6, 44, 45).fill(1, 45, 46).toString("base64");
const context = { slot: 1 };

const RPC_ANSWERS = {
  getAccountInfo: { result: { context, value: { data: [MINT, "base64"], owner: TOKEN_PROGRAM_ADDRESS, executable: false, lamports: 1, space: 82 } } },
  getLatestBlockhash: { result: { context, value: { blockhash: SOLANA_KEY, lastValidBlockHeight: 100 } } },
  getSlot: { result: 1 },
  // Once this is answered, the client asks a public Horizon server that cannot be configured.
  getLatestLedger: { error: { code: -32000, message: REACHED_STELLAR } },
};

const ALGORAND_PARAMS = {
  "consensus-version": "future",
  fee: 0,
  "genesis-hash": ALGORAND_TESTNET_GENESIS_HASH,
  "genesis-id": "testnet-v1.0",
  "last-round": 1,
  "min-fee": 1000,
};

/** Stands in for the nodes that the clients read from, and lets `fetch` reach nothing else. */
async function startNode(t) {
  const server = createServer(async (request, response) => {
    const call = request.method === "POST" && (await json(request));
    const answer = call ? { jsonrpc: "2.0", id: call.id, ...RPC_ANSWERS[call.method] } : ALGORAND_PARAMS;
    response.setHeader("content-type", "application/json").end(JSON.stringify(answer));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}`;

  // The Stellar client would take its request to a proxy.
  for (const name of Object.keys(process.env)) if (/_proxy$/i.test(name)) delete process.env[name];
  const [strays, send] = [[], globalThis.fetch];
  globalThis.fetch = (to, init) => {
    if (new URL(to.url ?? to).origin === url) return send(to, init);
    strays.push(String(to));
    return Promise.reject(new Error("nothing may be sent"));
  };
  t.after(() => (globalThis.fetch = send));
  return { url, strays };
}

export async function officialClient(t) {
  const { url, strays } = await startNode(t);
  const [evm, solana] = [privateKeyToAccount(generatePrivateKey()), await generateKeyPairSigner()];
  const algorand = toClientAvmSigner(randomBytes(64).toString("base64"));
  const addOns = {
    "upto eip155": () => new UptoEvmScheme(evm),
    "batch-settlement eip155": () => new BatchSettlementEvmScheme(evm),
    "auth-capture eip155": () => new AuthCaptureEvmScheme(evm),
    "upto solana": () => new UptoSvmScheme(solana, { rpcUrl: url }),
    "exact algorand": () => new ExactAvmScheme(algorand, { algodUrl: url }),
    "exact stellar": () => new ExactStellarScheme({ address: STELLAR_KEY }, { url }),
  };
  const wallets = {
    eip155: (client) => registerExactEvmScheme(client, { signer: evm }),
    solana: (client) => {
      client.register("solana:*", new ExactSvmScheme(solana, { rpcUrl: url }));
      SOLANA_V1_NAMES.forEach((name) => client.registerV1(name, new ExactSvmSchemeV1(solana, { rpcUrl: url })));
    },
  };

  async function signs(client, { headers, body }) {
    try {
      const http = new x402HTTPClient(client);
      await http.createPaymentPayload(http.getPaymentRequiredResponse((name) => new Headers(headers).get(name), JSON.parse(body)));
      return true;
    } catch (error) {
      return error.message === REACHED_STELLAR;
    }
  }

  function holding(wallet, spendControls) {
    const client = x402Client.fromConfig({ schemes: [], spendControls });
    wallets[wallet]?.(client);
    return client;
  }

  return {
    strays,

    /** Whether it signs as it comes, with one wallet or the other. */
    async signsAsItComes(response) {
      return (await signs(holding("eip155"), response)) || signs(holding("solana"), response);
    },

    /** Whether it signs with this option's scheme registered, and if need be its asset allowed or the cap lifted. */
    async signsSetUpFor(option, response) {
      const { scheme, network, asset } = option ?? {};
      const [namespace, reference] = String(network).split(":");
      const wallet = reference ? namespace : SOLANA_V1_NAMES.includes(network) ? "solana" : "eip155";
      const [allowed, uncapped] = [{ allowedAssets: [{ network, asset }] }, { maxAmountPerPayment: false }];
      for (const controls of [{}, allowed, uncapped, { ...allowed, ...uncapped }]) {
        const client = holding(wallet, controls);
        const addOn = addOns[`${scheme} ${wallet}`];
        if (addOn) client.register(`${wallet}:*`, addOn());
        if (await signs(client, response)) return true;
      }
      return false;
    },
  };
}
