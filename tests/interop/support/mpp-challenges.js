import { getAddress } from "viem";
import { BASE_USDC, OTHER_PAYEE, PAYEE, TEMPO_OUSD, TEMPO_USDC } from "../servers/terms.js";
import { random } from "./challenges.js";
import { EVM_ASSETS } from "./mpp-buyer.js";

export const NOW = Date.parse("2026-10-06T09:00:00Z");
export const HOST = "api.example.com";
export const ROUTE = `https://${HOST}:8443/tides`;

const later = (seconds) => new Date(NOW + seconds * 1000).toISOString();
const ESCROW = "0x4d50500000000000000000000000000000000000";
const CHECKSUMMED = getAddress(`0x${"ab".repeat(20)}`);
const MISCAPITALISED = `0x${"aB".repeat(20)}`;
const HASH = `0x${"12".repeat(32)}`;

const onTempo = (more, details) => ({
  amount: "10000", currency: TEMPO_USDC, recipient: PAYEE, ...more, methodDetails: { chainId: 4217, ...details },
});

/** A sound request for each thing that mppx can sign. */
const REQUESTS = [
  ["tempo/charge", onTempo()],
  ["tempo/charge", onTempo({ amount: "0" })],
  ["tempo/charge", onTempo({}, { feePayer: true, splits: [{ amount: "100", recipient: OTHER_PAYEE }] })],
  ["tempo/session", onTempo({ unitType: "token" }, { escrowContract: ESCROW, sessionProtocol: "v2" })],
  [
    "tempo/subscription",
    onTempo(
      { periodUnit: "week", periodCount: "1", subscriptionExpires: later(86400) },
      { accessKey: { accessKeyAddress: OTHER_PAYEE, keyType: "secp256k1" } },
    ),
  ],
  [
    "evm/charge",
    { amount: "10000", currency: BASE_USDC, recipient: PAYEE, methodDetails: { chainId: 8453, credentialTypes: ["authorization"] } },
  ],
  ["stripe/charge", { amount: "150", currency: "usd", methodDetails: { networkId: "profile", paymentMethodTypes: ["card"] } }],
];

const ADDRESSES = [undefined, null, "", "merchant", CHECKSUMMED, MISCAPITALISED, `0x${"AB".repeat(20)}`, `${PAYEE} `, PAYEE.slice(0, -1), 7];
const split = (amount, recipient = OTHER_PAYEE, more = {}) => ({ amount, recipient, ...more });

/** For each member, values that sellers get wrong and odd ones that are still right. `undefined` drops it. */
const REQUEST_VALUES = {
  amount: [undefined, null, "", "0", "00", "0.01", "$1", "-5", "0x10", " 7", "1", 10000, 0, 0.5, `${2n ** 96n}`, `${2n ** 256n}`],
  currency: [
    undefined, "", "usd", "jpy", "dollars", "USDC", 1, TEMPO_OUSD, TEMPO_USDC.toLowerCase(), TEMPO_USDC.replace("E8b", "e8B"),
    BASE_USDC.toLowerCase(), BASE_USDC.replace("fCD", "Fcd"), OTHER_PAYEE,
  ],
  recipient: [...ADDRESSES, `0x${"0".repeat(40)}`],
  methodDetails: [undefined, null, {}, [], "tempo"],
  "methodDetails.chainId": [undefined, null, "4217", 0, -1, 1, 8453, 42431, 4217.5],
  "methodDetails.feePayer": [true, false, null, "true", PAYEE],
  "methodDetails.splits": [
    null, [], {}, [null], [split("9999")], [split("10000")], [split("6000"), split("6000")], [split("0")], [split("0.5")], [split(5)],
    [split("5", MISCAPITALISED)], [split("5", "shop.eth")], [{ amount: "5" }], [split("5", OTHER_PAYEE, { memo: HASH })],
    [split("5", OTHER_PAYEE, { memo: "a fee" })],
  ],
};

const VALUES_BY_PAIRING = {
  "tempo/charge": {
    "methodDetails.supportedModes": [["pull"], ["push"], [], ["post"], "pull", 1],
    "methodDetails.memo": [HASH, "order 7"],
    "methodDetails.machineTokenEnabled": [true, "yes"],
    "methodDetails.zones": [true, [1]],
  },
  "tempo/session": {
    "methodDetails.sessionProtocol": [undefined, "v1", "V2", 2],
    "methodDetails.escrowContract": [...ADDRESSES, ESCROW.replace("d", "D")],
    "methodDetails.escrow": [OTHER_PAYEE],
    "methodDetails.operator": ADDRESSES,
    "methodDetails.feeToken": [...ADDRESSES, TEMPO_OUSD],
    "methodDetails.sessionSnapshot": [null, {}],
    "methodDetails.minVoucherDelta": ["10", 0.5],
    suggestedDeposit: ["1", "5000000", "1.5", 100, `${2n ** 96n}`],
    unitType: [undefined, 3],
  },
  "tempo/subscription": {
    periodUnit: [undefined, "day", "month", "dev_second"],
    periodCount: [undefined, "0", "01", "12", 2, `${2n ** 50n}`],
    subscriptionExpires: [undefined, "soon", later(-5), later(86400.5), "2030-01-01"],
    "methodDetails.accessKey": [undefined, {}, PAYEE],
    "methodDetails.accessKey.accessKeyAddress": ADDRESSES,
    "methodDetails.accessKey.keyType": [undefined, "p256", "rsa"],
  },
  "evm/charge": {
    "methodDetails.credentialTypes": [undefined, null, [], ["permit2"], ["permit2", "authorization"], "authorization"],
    "methodDetails.decimals": [6, 18, "6"],
    "methodDetails.permit2Address": [CHECKSUMMED, "canonical"],
  },
  "stripe/charge": {
    "methodDetails.networkId": [undefined, "", 0, 5],
    "methodDetails.paymentMethodTypes": [undefined, [], "card"],
    "methodDetails.metadata": [{ order: "7" }, { externalId: "7" }, { externalId: "" }, "order"],
  },
};

const PARAMETER_VALUES = {
  id: [undefined, "", "short", 7],
  realm: [undefined, "", "example.com", `${HOST}:8443`, `${HOST}.`, HOST.toUpperCase(), "Example Weather"],
  method: [undefined, "Tempo", "9pay", "solana"],
  intent: [undefined, "", "Charge", "authorize"],
  request: [undefined, [], "text"],
  expires: [
    undefined, null, "", " ", "tomorrow", later(-1), later(0), later(10), later(20), later(300).toLowerCase(), "2030-01-01",
    "2030-01-01T00:00:00+02:00", "2030-06-30T23:59:60Z", "2030-02-31T00:00:00Z", "2030-01-01T00:00:00+25:00",
  ],
  digest: ["sha-256=:abc:", "sha-512=:abc:", "SHA-256=:abc:", "", null],
  header: ["Payment-Authorization", "two words", ""],
  description: ['A "quoted", \\ word', "two\nlines", "", null],
  opaque: ["e30", ""],
  meta: [{ order: "7" }, { order: 7 }],
  "x-note": ["kept"],
};

const quote = (value) => `"${(typeof value === "string" ? value : JSON.stringify(value)).replace(/["\\]/g, "\\$&").replace("\n", " ")}"`;

function written({ request, ...rest }, encode = (json) => Buffer.from(json).toString("base64url")) {
  const all = { ...rest, request: request === undefined ? undefined : encode(JSON.stringify(request)) };
  const stated = Object.entries(all).filter(([, value]) => value !== undefined && value !== null);
  return `Payment ${stated.map(([name, value]) => `${name}=${quote(value)}`).join(", ")}`;
}

const inHeaders = (values, more = [], status = 402) => ({
  status, body: "", headers: [...values.map((value) => ["WWW-Authenticate", value]), ...more],
});
const edited = (edit) => (list) => inHeaders(list.map((one) => edit(written(one))));
const encoded = (encode) => (list) => inHeaders(list.map((one) => written(one, encode)));
const besideX402 = (challenge) => (list) =>
  inHeaders(list.map((one) => written(one)), [["PAYMENT-REQUIRED", btoa(JSON.stringify(challenge))]]);

const failure = (challenges, more) => ({
  jsonrpc: "2.0", id: 1, error: { code: -32042, message: "Payment Required", data: { challenges }, ...more },
});
const inRpc = (reply, { status = 200, type = "application/json", frame = (json) => json } = {}) => ({
  status, reply, isRpc: true, headers: [["Content-Type", type]], body: frame(JSON.stringify(reply)),
});
const streamed = (frame) => (list) => inRpc(failure(list), { type: "text/event-stream", frame });

/** Each gives a response from a list of challenges. */
const CARRIERS = {
  header: edited((text) => text),
  error: (list) => inRpc(failure(list)),
  joined: (list) => inHeaders([['Bearer realm="a, Payment b"', ...list.map((one) => written(one)), "Negotiate"].join(", ")]),
  lowerCase: edited((text) => text.replace("Payment id", "payment ID")),
  unquoted: edited((text) => text.replace(/(method|intent)="(\w+)"/g, "$1=$2")),
  noCommas: edited((text) => text.replaceAll('", ', '" ')),
  repeatedEmpty: edited((text) => `${text}, realm=""`),
  dottedNameFirst: edited((text) => text.replace("Payment ", 'Payment x.y="1", ')),
  dottedNameLast: edited((text) => `${text}, x.y="1"`),
  starredNameLast: edited((text) => `${text}, *x="1"`),
  afterStrayQuote: (list) => inHeaders(['Basic realm=5"', ...list.map((one) => written(one))]),
  bareSchemeLast: (list) => inHeaders([...list.map((one) => written(one)), "Payment"]),
  padded: encoded((json) => btoa(`${json}${" ".repeat((4 - (json.length % 3)) % 3)}`)),
  folded: encoded((json) => Buffer.from(json).toString("base64url").replace(/.{76}/g, "$& ")),
  status401: (list) => inHeaders(list.map((one) => written(one)), [], 401),
  besideX402: besideX402({ x402Version: 2, resource: { url: ROUTE }, accepts: [] }),
  besideX402V1: besideX402({ x402Version: 1, accepts: [] }),
  besideX402NoResource: besideX402({ x402Version: 2, accepts: [] }),
  resultMeta: (list) =>
    inRpc({ jsonrpc: "2.0", id: 1, result: { content: [], _meta: { "org.paymentauth/payment-required": { challenges: list } } } }),
  paymentFailed: (list) => inRpc(failure(list, { code: -32043 })),
  otherCode: (list) => inRpc(failure(list, { code: -32000 })),
  codeAsText: (list) => inRpc(failure(list, { code: "-32042" })),
  noMessage: (list) => inRpc(failure(list, { message: undefined })),
  noVersion: (list) => inRpc({ ...failure(list), jsonrpc: undefined }),
  nullId: (list) => inRpc({ ...failure(list), id: null }),
  alsoResult: (list) => inRpc({ ...failure(list), result: null }),
  junkEntry: (list) => inRpc(failure([...list, 7])),
  status402: (list) => inRpc(failure(list), { status: 402 }),
  plainText: (list) => inRpc(failure(list), { type: "text/plain" }),
  event: streamed((json) => `event: message\ndata: ${json}\n\n`),
  primedEvent: streamed((json) => `id: 1\ndata: \n\n: hello\n\nevent: message\r\ndata: ${json}\r\n\r\n`),
  unnamedEvent: streamed((json) => `data: ${json}\n\n`),
  otherEvent: streamed((json) => `event: reply\ndata: ${json}\n\n`),
  secondEvent: streamed((json) => `event: message\ndata: {"jsonrpc":"2.0","method":"ping"}\n\nevent: message\ndata: ${json}\n\n`),
};

function sound([pairing, request]) {
  const [method, intent] = pairing.split("/");
  const id = Buffer.alloc(32, 7).toString("base64url");
  return { id, realm: HOST, method, intent, request: structuredClone(request), expires: later(300) };
}

/** Every change to one challenge, as a path and a value. */
function changesOf([pairing]) {
  const inRequest = Object.entries({ ...REQUEST_VALUES, ...VALUES_BY_PAIRING[pairing] });
  const all = [...inRequest.map(([path, values]) => [`request.${path}`, values]), ...Object.entries(PARAMETER_VALUES)];
  return all.flatMap(([path, values]) => values.map((value) => [path, value]));
}

function changed(base, changes) {
  const challenge = sound(base);
  for (const [path, value] of changes) {
    const keys = path.split(".");
    const holder = keys.slice(0, -1).reduce((inner, key) => inner?.[key], challenge);
    if (holder && typeof holder === "object") holder[keys.at(-1)] = structuredClone(value);
  }
  return { challenge, label: `${base[0]} ${changes.map(([path, value]) => `${path}=${JSON.stringify(value)}`).join(" ")}` };
}

function carried(carrier, list) {
  const label = `${carrier}: ${list.map((one) => one.label).join(" + ")}`;
  return { label, url: ROUTE, ...CARRIERS[carrier](list.map((one) => one.challenge)) };
}

/** Each single change and each carrier, and then seeded mixtures of them in lists of up to three. */
export function* mppChallenges(mixtures) {
  for (const base of REQUESTS) {
    for (const carrier of Object.keys(CARRIERS)) yield carried(carrier, [changed(base, [])]);
    for (const change of changesOf(base)) {
      yield carried("header", [changed(base, [change])]);
      if (!change[0].startsWith("request.")) yield carried("error", [changed(base, [change])]);
    }
  }
  const evmCharge = REQUESTS.find(([pairing]) => pairing === "evm/charge");
  for (const { address, network } of EVM_ASSETS) {
    const chain = ["request.methodDetails.chainId", Number(network.split(":")[1])];
    yield carried("header", [changed(evmCharge, [["request.currency", address], chain])]);
  }

  const { chance, pick } = random(402);
  const some = (most, make) => Array.from({ length: most }).filter(() => chance(0.4)).map(make);
  const mixed = () => {
    const base = pick(REQUESTS);
    return changed(base, some(2, () => pick(changesOf(base))));
  };
  for (let count = 0; count < mixtures; count++) {
    const carrier = chance(0.7) ? pick(["header", "error", "event"]) : pick(Object.keys(CARRIERS));
    yield carried(carrier, [mixed(), ...some(2, mixed)]);
  }
}
