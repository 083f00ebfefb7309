import { randomBytes } from "node:crypto";
import { getBase58Decoder } from "@solana/kit";
import { ExactAvmScheme } from "@x402/avm/exact/server";
import { x402ResourceServer } from "@x402/core/server";
import { AuthCaptureEvmScheme } from "@x402/evm/auth-capture/server";
import { BatchSettlementEvmScheme } from "@x402/evm/batch-settlement/server";
import { ExactEvmScheme } from "@x402/evm/exact/server";
import { UptoEvmScheme } from "@x402/evm/upto/server";
import { paymentMiddleware } from "@x402/express";
import * as extensions from "@x402/extensions";
import { ExactStellarScheme } from "@x402/stellar/exact/server";
import { ExactSvmScheme } from "@x402/svm/exact/server";
import { UptoSvmScheme } from "@x402/svm/upto/server";
import { Mppx } from "mppx/express";
import { Store, tempo } from "mppx/server";
import { createClient, http } from "viem";
import { generatePrivateKey, privateKeyToAccount } from "viem/accounts";
import { tempo as tempoChain } from "viem/chains";
import { accepting, evmCharge, stripeCharge, tempoCharge } from "./mpp-methods.js";
import { startSeller } from "./seller.js";
import { BASE, OTHER_PAYEE, PAYEE, TEMPO_USDC } from "./terms.js";

const SOLANA = "solana:5eykt4UsFv8P8NJdTREpY1vzqKqZKvdp";
const ALGORAND = "algorand:wGHE2Pwdvd7S12BL5FaOP20EGYesN73k";
const STELLAR = "stellar:pubnet";
const SOLANA_KEY = "4Nd1mBQtrMJVYVfKf2PJy9NZUZdTAsp7D4xWLs4gDB4T";
const ALGORAND_KEY = "7ZUECA7HFLZTXENRV24SHLU4AVPUTMTTDUFUBNBD64C73F3UHRTHAIOF6Q";
const STELLAR_KEY = "GA5ZSEJYB37JRC5AVCIA5MOP4RHTM335X2KGX3IHOJAPP5RE34K4KZVN";

/** Each scheme on each network: its payee, and the `extra` that its facilitator advertises. */
const KINDS = [
  ["exact", BASE, PAYEE],
  ["upto", BASE, PAYEE, { facilitatorAddress: OTHER_PAYEE }],
  ["batch-settlement", BASE, PAYEE, { receiverAuthorizer: OTHER_PAYEE }],
  ["auth-capture", BASE, PAYEE, { captureAuthorizer: OTHER_PAYEE, receiverAuthorizer: OTHER_PAYEE }],
  ["exact", SOLANA, SOLANA_KEY, { feePayer: SOLANA_KEY }],
  ["upto", SOLANA, SOLANA_KEY, { feePayer: SOLANA_KEY, receiverAuthorizer: SOLANA_KEY }],
  ["exact", ALGORAND, ALGORAND_KEY, { feePayer: ALGORAND_KEY }],
  ["exact", STELLAR, STELLAR_KEY, { areFeesSponsored: true }],
];

const ESCROW = {
  captureDeadlineSeconds: 600,
  refundDeadlineSeconds: 1200,
  feeRecipient: OTHER_PAYEE,
  minFeeBps: 0,
  maxFeeBps: 100,
};

/** These two packages predate payment flows, which the core asks of every scheme. */
function withFlows(scheme) {
  scheme.defaultAssetTransferMethod ??= "default";
  scheme.paymentFlows ??= { default: { supported: ["authorization"], default: "authorization" } };
  return scheme;
}

async function x402Routes(seller) {
  const rpcUrl = `${seller.origin}/solana-rpc`;
  let slot = 0;
  seller.app.post("/solana-rpc", (req, res) => {
    const value = { blockhash: getBase58Decoder().decode(randomBytes(32)), lastValidBlockHeight: ++slot + 150 };
    res.json({ jsonrpc: "2.0", id: req.body.id, result: { context: { slot }, value } });
  });

  const kinds = KINDS.map(([scheme, network, , extra]) => ({ x402Version: 2, scheme, network, extra }));
  const signer = privateKeyToAccount(generatePrivateKey());
  const issuer = extensions.createEIP712OfferReceiptIssuer(`did:pkh:eip155:1:${signer.address}`, signer.signTypedData);
  const storage = new extensions.InMemorySIWxStorage();
  const server = new x402ResourceServer({ getSupported: async () => ({ kinds, extensions: [], signers: {} }) })
    .register(BASE, new ExactEvmScheme())
    .register(BASE, new UptoEvmScheme())
    .register(BASE, new BatchSettlementEvmScheme(PAYEE))
    .register(BASE, new AuthCaptureEvmScheme())
    .register(SOLANA, new ExactSvmScheme({ rpcUrl }))
    .register(SOLANA, new UptoSvmScheme({ rpcUrl }))
    .register(ALGORAND, withFlows(new ExactAvmScheme()))
    .register(STELLAR, withFlows(new ExactStellarScheme()))
    .registerExtension(extensions.createOfferReceiptExtension(issuer))
    .registerExtension(extensions.createSIWxResourceServerExtension({ origin: seller.origin, storage }));
  await server.initialize();

  const offer = ([scheme, network, payTo], extra) => ({ scheme, network, payTo, price: "$0.01", extra });
  const plain = (kind) => offer(kind, kind[0] === "auth-capture" ? ESCROW : undefined);
  const routes = {
    ...Object.fromEntries(KINDS.map((kind) => [`/${kind[0]}-${kind[1].split(":")[0]}`, { accepts: plain(kind) }])),
    "/permit2": { accepts: offer(KINDS[0], { assetTransferMethod: "permit2" }) },
    "/upfront": { accepts: offer(KINDS[0], { paymentFlow: "upfront" }) },
    "/every-option": { accepts: KINDS.map(plain) },
    "/every-extension": {
      accepts: offer(KINDS[0]),
      description: "Tide times",
      serviceName: "Tides",
      tags: ["sea"],
      extensions: {
        ...extensions.declareDiscoveryExtension({ input: { port: "Cork" }, output: { example: { metres: 3.1 } } }),
        ...extensions.declareSIWxExtension({ statement: "Sign in", expirationSeconds: 300 }),
        ...extensions.declareOfferReceiptExtension(),
        ...extensions.declareEip2612GasSponsoringExtension(),
        ...extensions.declareErc20ApprovalGasSponsoringExtension(),
        "payment-identifier": extensions.declarePaymentIdentifierExtension(true),
        "builder-code": extensions.declareBuilderCodeExtension("tides", ["sea"]),
      },
    },
  };
  const byMethod = Object.entries(routes).map(([path, route]) => [`GET ${path}`, route]);
  seller.app.use(paymentMiddleware(Object.fromEntries(byMethod), server, undefined, undefined, false));
  seller.app.get(Object.keys(routes), seller.paidHandler);
  return Object.keys(routes);
}

function mppRoutes({ app, facilitator, paidHandler }) {
  const wall = (method) => Mppx.create(accepting(method));
  const usdc = (options) => tempoCharge(facilitator, { currencies: [TEMPO_USDC], ...options });
  const onTempo = () => ({
    account: privateKeyToAccount(generatePrivateKey()),
    recipient: PAYEE,
    currency: TEMPO_USDC,
    chainId: tempoChain.id,
    store: Store.memory(),
    getClient: () => createClient({ chain: tempoChain, transport: http(`${facilitator.origin}/rpc`) }),
  });
  const amount = "0.01";
  const splits = [{ amount: "0.001", recipient: OTHER_PAYEE }];
  const weekly = { amount, periodCount: "2", periodUnit: "week", subscriptionExpires: "2099-01-01T00:00:00Z" };
  // With nobody to resolve, the server makes an access key for each challenge.
  const anonymous = { requireCredential: true, resolve: () => null };
  const routes = {
    "/tempo-charge": wall(tempoCharge(facilitator)).charge({ amount, description: "Tides", externalId: "7" }),
    "/tempo-splits": wall(usdc()).charge({ amount, splits, supportedModes: ["pull"] }),
    "/tempo-session": wall(tempo.session(onTempo())).session({ amount, unitType: "token", suggestedDeposit: "1" }),
    "/tempo-subscription": wall(tempo.subscription({ ...onTempo(), ...anonymous })).subscription(weekly),
    "/stripe-charge": wall(stripeCharge(facilitator)).charge({ amount: "1.50", metadata: { order: "7" } }),
    "/evm-charge": wall(evmCharge(facilitator)).charge({ amount, meta: { order: "7" }, scope: "tides" }),
  };
  for (const [path, handler] of Object.entries(routes)) app.get(path, handler, paidHandler);
  return Object.keys(routes);
}

/** A seller with a route, listed in `paths`, for every scheme and method that the official servers have. */
export async function startEverySchemeSeller() {
  const seller = await startSeller();
  try {
    return { ...seller, paths: [...(await x402Routes(seller)), ...mppRoutes(seller)] };
  } catch (error) {
    await seller.close();
    throw error;
  }
}
