import { DEFAULT_ASSETS } from "@x402/evm";
import { DEFAULT_ASSETS as SOLANA_ASSETS, SOLANA_MAINNET_CAIP2, USDC_MAINNET_ADDRESS } from "@x402/svm";
import { BASE, BASE_USDC, OTHER_PAYEE, PAYEE } from "../servers/terms.js";

const V1_NAMES = { "eip155:8453": "base", "eip155:84532": "base-sepolia", "eip155:143": "monad", "eip155:137": "polygon" };

/** A small seeded generator, so that every run tests the same challenges. */
function random(seed) {
  const next = () => (seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0) / 2 ** 32;
  return { chance: (odds) => next() < odds, pick: (items) => items[Math.floor(next() * items.length)] };
}

/** For each field, values that sellers get wrong and odd ones that are still right. `undefined` drops it. */
const OPTION_VALUES = {
  scheme: [undefined, "", "Exact", "upto", "lightning", 7],
  network: [undefined, "base", BASE, "eip155:base", "eip155:08453", "eip155:999999", "EIP155:8453", "base-mainnet", 8453],
  amount: [undefined, "0.01", "$0.01", "1.5", "1e4", " 100", "-5", "0x10", "", "0", "1000000", "1000001", 10000, 0.01, null],
  asset: [undefined, "", "USDC", BASE_USDC, BASE_USDC.toLowerCase(), OTHER_PAYEE, `${BASE_USDC} `, null, 1],
  payTo: [undefined, "", "merchant", "shop.eth", `${PAYEE} `, PAYEE.slice(0, -1), `0x${"0".repeat(40)}`, `0X${"a".repeat(40)}`, `0x${"aB".repeat(20)}`],
  maxTimeoutSeconds: [undefined, null, "60", "soon", 0, -1, 5, 60.5, 86400, 1e30],
  extra: [undefined, null, {}, "USD Coin", { assetTransferMethod: "permit2" }],
  "extra.name": [undefined, "", "USDC", "USD Coin", "usd coin", 5],
  "extra.version": [undefined, "1", 2, null],
  "extra.paymentFlow": ["authorization", "upfront", "escrow", "later", null, 1],
  "extra.verifyingContract": [OTHER_PAYEE],
};

const ENVELOPE_VALUES = {
  x402Version: [undefined, "2", 1, 2, 3, null],
  accepts: [undefined, [], {}, [null], ["exact"]],
  resource: [undefined, "https://api.example.com/tides"],
};

const base64 = (text) => Buffer.from(text).toString("base64");

/** Each gives a response's headers and body from the challenge's JSON. */
const CARRIERS = {
  header: (json) => [{ "PAYMENT-REQUIRED": base64(json) }, "{}"],
  body: (json) => [{}, json],
  both: (json) => [{ "PAYMENT-REQUIRED": base64(json) }, json],
  unpadded: (json) => [{ "payment-required": base64(json).replace(/=+$/, "") }, "{}"],
  urlSafe: (json) => [{ "PAYMENT-REQUIRED": Buffer.from(json).toString("base64url") }, json],
  rawJson: (json) => [{ "PAYMENT-REQUIRED": json.replace(/[^ -~]/g, "") }, json],
  folded: (json) => [{ "PAYMENT-REQUIRED": base64(json).replace(/.{76}/g, "$& ") }, "{}"],
  repeated: (json) => [{ "PAYMENT-REQUIRED": `${base64(json)}, ${base64(json)}` }, "{}"],
  misnamed: (json) => [{ "X-Payment-Required": base64(json) }, "{}"],
};

function soundOption(version, network, token) {
  const { asset, name, assetTransferMethod } = token;
  const option = { scheme: "exact", network, asset, payTo: PAYEE, maxTimeoutSeconds: 60 };
  option.extra = { name, version: token.version, assetTransferMethod };
  if (version === 2) return { ...option, amount: "10000" };
  return { ...option, network: V1_NAMES[network], maxAmountRequired: "10000", resource: "https://api.example.com/tides" };
}

function set(option, version, key, value) {
  const [outer, inner] = key.split(".");
  if (!inner) option[key === "amount" && version === 1 ? "maxAmountRequired" : key] = value;
  else if (option[outer]?.constructor === Object) option[outer] = { ...option[outer], [inner]: value };
}

function envelope(version, accepts) {
  // The question marks put a slash into the base64, which the URL-safe alphabet changes.
  return { x402Version: version, error: "??????", resource: { url: "https://api.example.com/tides" }, accepts };
}

function carried(challenge, carrier) {
  const [headers, body] = CARRIERS[carrier](JSON.stringify(challenge));
  return { headers, body, label: `${carrier}: ${JSON.stringify(challenge)}` };
}

const usual = (version) => (version === 1 ? "body" : "header");

/** Every stock token, every single change in both versions, and then `count` mixtures of changes. */
export function* challenges(count) {
  const tokens = Object.entries(DEFAULT_ASSETS).flatMap(([network, list]) => list.map((token) => [network, token]));
  for (const [network, token] of tokens) yield carried(envelope(2, [soundOption(2, network, token)]), "header");

  for (const version of [1, 2]) {
    const sound = () => soundOption(version, BASE, DEFAULT_ASSETS[BASE][0]);
    for (const carrier of Object.keys(CARRIERS)) yield carried(envelope(version, [sound()]), carrier);
    for (const [key, values] of Object.entries(ENVELOPE_VALUES)) {
      for (const value of values) yield carried({ ...envelope(version, [sound()]), [key]: value }, usual(version));
    }
    for (const [key, values] of Object.entries(OPTION_VALUES)) {
      for (const value of values) {
        const option = sound();
        set(option, version, key, value);
        yield carried(envelope(version, [option]), usual(version));
      }
    }
  }

  const { chance, pick } = random(402);
  for (let made = 0; made < count; made++) {
    const version = pick([1, 2, 2]);
    const accepts = Array.from({ length: pick([1, 2, 2, 3]) }, () => {
      const [network, token] = pick(tokens.filter(([id]) => version === 2 || id in V1_NAMES));
      const option = soundOption(version, network, token);
      while (chance(0.5)) {
        const key = pick(Object.keys(OPTION_VALUES));
        set(option, version, key, pick(OPTION_VALUES[key]));
      }
      return option;
    });
    yield carried(envelope(version, accepts), chance(0.1) ? pick(Object.keys(CARRIERS)) : usual(version));
  }
}

const SOLANA_KEY = "4Nd1mBQtrMJVYVfKf2PJy9NZUZdTAsp7D4xWLs4gDB4T";
const FEE_PAYER = "8qWqWuJDpcifQpzd9M86xPzeZ2bGxUKYAV5b5oFNkpFX";

const SOLANA_VALUES = {
  ...Object.fromEntries(["scheme", "amount", "maxTimeoutSeconds", "extra.paymentFlow"].map((key) => [key, OPTION_VALUES[key]])),
  network: [undefined, "solana", "solana:mainnet", `${SOLANA_MAINNET_CAIP2}N2d`],
  asset: [undefined, "", "USDC", USDC_MAINNET_ADDRESS.toLowerCase(), BASE_USDC, SOLANA_KEY],
  payTo: [undefined, "", PAYEE, `${SOLANA_KEY} `, SOLANA_KEY.slice(0, 40), "1".repeat(32)],
  "extra.feePayer": [undefined, "", PAYEE, null],
};

export const SOLANA_TOKENS = Object.entries(SOLANA_ASSETS).flatMap(([network, list]) => list.map((token) => [network, token]));

/** Every stock token on Solana, and every single change. The blockhash is given, so that no node is asked. */
export function* solanaChallenges() {
  const sound = (network, asset) => ({
    scheme: "exact",
    network,
    asset,
    amount: "10000",
    payTo: SOLANA_KEY,
    maxTimeoutSeconds: 60,
    extra: { feePayer: FEE_PAYER, recentBlockhash: SOLANA_KEY },
  });
  for (const [network, { asset }] of SOLANA_TOKENS) yield carried(envelope(2, [sound(network, asset)]), "header");
  for (const [key, values] of Object.entries(SOLANA_VALUES)) {
    for (const value of values) {
      const option = sound(SOLANA_MAINNET_CAIP2, USDC_MAINNET_ADDRESS);
      set(option, 2, key, value);
      yield carried(envelope(2, [option]), "header");
    }
  }
}
