// What the official x402 server writes, for every scheme and every default token of its packages.

import * as avm from "@x402/avm";
import { ExactAvmScheme } from "@x402/avm/exact/server";
import { x402ResourceServer } from "@x402/core/server";
import * as evm from "@x402/evm";
import { AuthCaptureEvmScheme } from "@x402/evm/auth-capture/server";
import { BatchSettlementEvmScheme } from "@x402/evm/batch-settlement/server";
import { ExactEvmScheme } from "@x402/evm/exact/server";
import { UptoEvmScheme } from "@x402/evm/upto/server";
import * as stellar from "@x402/stellar";
import { ExactStellarScheme } from "@x402/stellar/exact/server";
import * as svm from "@x402/svm";
import { ExactSvmScheme } from "@x402/svm/exact/server";
import { UptoSvmScheme } from "@x402/svm/upto/server";
import { OTHER_PAYEE, PAYEE } from "../servers/terms.js";
import { ALGORAND_KEY, FEE_PAYER, SOLANA_KEY, STELLAR_KEY } from "./challenges.js";

const stellarUsdc = (network) => [{ asset: stellar.getUsdcAddress(network), decimals: stellar.DEFAULT_TOKEN_DECIMALS, symbol: "USDC" }];
const STELLAR_NETWORKS = [...stellar.STELLAR_NETWORK_TO_PASSPHRASE.keys()];

/** The default tokens of each ledger's package, by network. */
export const DEFAULT_ASSETS = {
  ...evm.DEFAULT_ASSETS,
  ...svm.DEFAULT_ASSETS,
  ...avm.DEFAULT_ASSETS,
  ...Object.fromEntries(STELLAR_NETWORKS.map((network) => [network, stellarUsdc(network)])),
};

const PAYEES = { eip155: PAYEE, solana: SOLANA_KEY, algorand: ALGORAND_KEY, stellar: STELLAR_KEY };

/** The Stellar package predates payment flows, which the core asks every scheme for. */
const withFlows = (scheme) =>
  Object.assign(scheme, { defaultAssetTransferMethod: "default", paymentFlows: { default: { supported: ["authorization"], default: "authorization" } } });

const ESCROW = { captureDeadlineSeconds: 3600, refundDeadlineSeconds: 7200, feeRecipient: OTHER_PAYEE, minFeeBps: 0, maxFeeBps: 100 };

/** Each scheme on its ledger, what its facilitator announces, and what the seller adds. */
const SCHEMES = [
  ["eip155", () => new ExactEvmScheme(), {}],
  ["eip155", () => new UptoEvmScheme(), { facilitatorAddress: OTHER_PAYEE }],
  ["eip155", () => new BatchSettlementEvmScheme(PAYEE), { receiverAuthorizer: OTHER_PAYEE }],
  ["eip155", () => new AuthCaptureEvmScheme(), { captureAuthorizer: OTHER_PAYEE, receiverAuthorizer: OTHER_PAYEE }, ESCROW],
  ["solana", () => new ExactSvmScheme(), { feePayer: FEE_PAYER }],
  ["solana", () => new UptoSvmScheme(), { feePayer: FEE_PAYER, receiverAuthorizer: SOLANA_KEY }],
  ["algorand", () => new ExactAvmScheme(), { feePayer: ALGORAND_KEY }],
  ["stellar", () => withFlows(new ExactStellarScheme()), { areFeesSponsored: true }],
];

async function write(scheme, network, announced, terms) {
  const kinds = [{ x402Version: 2, scheme: scheme.scheme, network, extra: announced }];
  const server = new x402ResourceServer({ getSupported: async () => ({ kinds, extensions: [], signers: {} }) });
  await server.register(network, scheme).initialize();
  const [option] = await server.buildPaymentRequirements({ scheme: scheme.scheme, network, ...terms });
  return option;
}

/** One option for each scheme and default token. With `isBare` the facilitator announces nothing, and a server that will not start is left out. */
export async function stockOptions({ isBare = false } = {}) {
  const options = [];
  for (const [ledger, make, announced, extra] of SCHEMES) {
    for (const [network, tokens] of Object.entries(DEFAULT_ASSETS).filter(([id]) => id.startsWith(ledger))) {
      for (const [index, { symbol }] of tokens.entries()) {
        const terms = { payTo: PAYEES[ledger], price: index === 0 ? "$0.01" : `$0.01 ${symbol}`, extra };
        const written = write(make(), network, isBare ? {} : announced, terms);
        options.push(await (isBare ? written.catch(() => undefined) : written));
      }
    }
  }
  return options.filter(Boolean);
}
