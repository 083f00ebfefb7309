import { randomBytes } from "node:crypto";
import { Mppx, Store, Transport, evm, stripe, tempo } from "mppx/server";
import { generatePrivateKey, privateKeyToAccount } from "viem/accounts";
import { EVM_ASSETS, tempoNode } from "../support/mpp-buyer.js";
import { HOST, ROUTE } from "../support/mpp-challenges.js";
import { OTHER_PAYEE, PAYEE, TEMPO_USDC } from "./terms.js";

const account = privateKeyToAccount(generatePrivateKey());
const unpaid = () => Promise.reject(new Error("nothing is paid here"));

const onTempo = (more) => ({ recipient: PAYEE, store: Store.memory(), getClient: tempoNode, ...more });
const charge = (more) => () => tempo.charge(onTempo(more));
const session = (more) => () => tempo.session(onTempo({ account, recipient: account.address, ...more }));
const subscription = (periodUnit) => () =>
  tempo.subscription(onTempo({ periodUnit, periodCount: "2", subscriptionExpires: "2030-01-01T00:00:00Z", resolve: () => ({ key: "a" }) }));
const card = (currency, decimals) => () =>
  stripe.charge({ client: { paymentIntents: { create: unpaid } }, networkId: "profile", paymentMethodTypes: ["card"], currency, decimals });
const token = (currency) => () => evm.charge({ currency, recipient: PAYEE, x402: { facilitator: { verify: unpaid, settle: unpaid } } });

/** A method as a seller sets it up, its intent, and what the route adds to its price. */
const ROUTES = {
  "tempo charge": [charge(), "charge"],
  "tempo charge of 0": [charge(), "charge", { amount: "0" }],
  "tempo charge on the test network": [charge({ testnet: true }), "charge"],
  "tempo charge with a sponsor": [charge({ feePayer: account }), "charge"],
  "tempo charge with splits": [charge(), "charge", { splits: [{ amount: "0.5", recipient: OTHER_PAYEE }] }],
  "tempo charge by push": [charge({ currencies: [TEMPO_USDC] }), "charge", { supportedModes: ["push"] }],
  "tempo charge with notes": [charge(), "charge", { description: 'A "tide", 東京', externalId: "7", meta: { order: "7" } }],
  "tempo session": [session(), "session", { unitType: "token" }],
  "tempo session with a deposit": [session({ testnet: true }), "session", { unitType: "request", suggestedDeposit: "5" }],
  "tempo subscription by the week": [subscription("week"), "subscription"],
  "tempo subscription by the second": [subscription("dev_second"), "subscription"],
  "stripe charge in dollars": [card("usd", 2), "charge"],
  "stripe charge in won": [card("krw", 0), "charge", { amount: "1500" }],
  ...Object.fromEntries(EVM_ASSETS.map((asset) => [`evm charge of ${asset.address}`, [token(asset), "charge"]])),
};

/** What the stock server answers to an unpaid call of each route, by realm, over HTTP and in JSON-RPC. */
export async function* stockChallenges() {
  for (const [name, [method, intent, terms]] of Object.entries(ROUTES)) {
    for (const realm of [HOST, "example.com", "Example Weather"]) {
      const answer = async (input, more) => {
        const seller = Mppx.create({ methods: [method()], realm, secretKey: randomBytes(32).toString("hex"), ...more });
        return (await seller[intent]({ amount: "1.5", ...terms })(input)).challenge;
      };
      const label = `${name}, realm ${realm}`;
      const response = await answer(new Request(ROUTE));
      yield { label, url: ROUTE, status: response.status, headers: [...response.headers], body: await response.text() };

      // These two bring a transport of their own, which is HTTP.
      if (intent === "session" || name.startsWith("evm")) continue;
      const call = { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "tides" } };
      const body = JSON.stringify(await answer(call, { transport: Transport.mcp() }));
      const headers = [["Content-Type", "application/json"]];
      yield { label: `${label}, in JSON-RPC`, url: ROUTE, status: 200, headers, body, reply: JSON.parse(body), isRpc: true };
    }
  }
}
