// Fails when an official package has a network or a default token that crates/payment/data lacks.

import assert from "node:assert/strict";
import { test } from "node:test";
import { CAIP2_NETWORKS as ALGORAND_NETWORKS } from "@x402/avm";
import { EVM_NETWORK_CHAIN_ID_MAP } from "@x402/evm/v1";
import { V1_TO_V2_NETWORK_MAP } from "@x402/svm";
import { assets as mppAssets } from "mppx/evm";
import * as chains from "viem/chains";
import { EvmNetworkToChainId, evm as oldEvm } from "x402/types";
import * as tempo from "./node_modules/mppx/dist/tempo/internal/defaults.js";
import { PAYEE } from "./servers/terms.js";
import { offering } from "./support/challenges.js";
import { gradeAll } from "./support/graded.js";
import { DEFAULT_ASSETS } from "./support/x402-server.js";

const ofX402 = Object.entries(DEFAULT_ASSETS).flatMap(([network, tokens]) => tokens.map((token) => ({ network, ...token })));

const ofMppEvm = Object.values(mppAssets)
  .flatMap((group) => Object.values(group).filter(mppAssets.isAsset))
  .map(({ network, address, decimals, transfer }) => ({ network, asset: address, decimals, ...transfer }));

const onTempo = (chain, asset) => ({ network: `eip155:${chain}`, asset, decimals: tempo.decimals });
const ofTempo = [
  ...Object.values(tempo.tokens).map((asset) => onTempo(tempo.chainId.mainnet, asset)),
  ...Object.values(tempo.chainId).map((chain) => onTempo(chain, tempo.resolveCurrency({ chainId: chain }))),
];

const ofOldX402 = [...EvmNetworkToChainId.values()].map((chain) => ({
  network: `eip155:${chain}`,
  asset: oldEvm.config[chain].usdcAddress,
  decimals: 6,
}));

/** One whole token, by EIP-3009. */
const one = ({ network, asset, decimals, name, version }) =>
  offering({ scheme: "exact", network, asset, amount: `1${"0".repeat(decimals)}`, payTo: PAYEE, maxTimeoutSeconds: 60, extra: { name, version } });

const price = ({ prices }) => prices[0];
const networkIn = (seen) => price(seen).split(" on ")[1];
const raises = ({ findings }, id) => findings.some((finding) => finding.id === id);

test("every default token is priced with its decimals, on a named network", async (t) => {
  const groups = [ofX402, ofMppEvm, ofTempo, ofOldX402];
  assert.ok(groups.every((group) => group.length > 3));
  const tokens = groups.flat();
  for (const [index, seen] of (await gradeAll(t, tokens.map(one))).entries()) {
    const { symbol } = tokens[index];
    assert.match(price(seen), /^1 \S+ on [^:]+$/, JSON.stringify(tokens[index]));
    if (symbol) assert.equal(price(seen).split(" ")[1], symbol);
  }
  t.diagnostic(`${tokens.length} entries`);
});

test("every default EVM token has its package's signing domain and transfer method", async (t) => {
  const tokens = [...ofX402, ...ofMppEvm].filter(({ network }) => network.startsWith("eip155:"));
  const [right, wrong] = [await gradeAll(t, tokens.map(one)), await gradeAll(t, tokens.map((token) => one({ ...token, version: "9" })))];
  for (const [index, token] of tokens.entries()) {
    const seen = [raises(right[index], "eip712-domain-mismatch"), raises(wrong[index], "eip712-domain-mismatch"), raises(right[index], "token-needs-permit2")];
    assert.deepEqual(seen, [false, true, token.assetTransferMethod === "permit2"], JSON.stringify(token));
  }
});

test("every network is named, is the same by its version 1 name, and is a test network if viem says so", async (t) => {
  const evmNames = [...Object.entries(EVM_NETWORK_CHAIN_ID_MAP), ...EvmNetworkToChainId].map(([name, chain]) => [name, `eip155:${chain}`]);
  const ids = [...Object.keys(DEFAULT_ASSETS), ...ALGORAND_NETWORKS].map((id) => [id, id]);
  const pairs = [...evmNames, ...Object.entries(V1_TO_V2_NETWORK_MAP), ...ids];
  const graded = await gradeAll(t, pairs.flat().map((network) => one({ network, asset: "a", decimals: 0 })));
  for (const [index, [name, id]] of pairs.entries()) {
    const [byName, byId] = graded.slice(2 * index);
    assert.notEqual(networkIn(byId), id);
    assert.equal(networkIn(byName), networkIn(byId), name);
    if (Object.values(chains).some((chain) => `eip155:${chain.id}` === id && chain.testnet)) assert.ok(raises(byId, "testnet-only"), id);
  }
});
