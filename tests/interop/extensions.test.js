// Holds the checks of x402 extensions to what @x402/extensions writes, signs and accepts.

import assert from "node:assert/strict";
import { generateKeyPairSync, sign } from "node:crypto";
import { test } from "node:test";
import { getBase58Decoder } from "@solana/kit";
import { x402ResourceServer } from "@x402/core/server";
import { ExactEvmScheme } from "@x402/evm/exact/server";
import * as x from "@x402/extensions";
import { generatePrivateKey, privateKeyToAccount, publicKeyToAddress } from "viem/accounts";
import { BASE, OTHER_PAYEE, PAYEE } from "./servers/terms.js";
import { gradeAll } from "./support/graded.js";

const RESOURCE = "https://api.example.com/weather";
const BAZAAR = x.declareDiscoveryExtension({ method: "GET" });

const base58 = (...parts) => getBase58Decoder().decode(Buffer.concat(parts.map((part) => Buffer.from(part))));
const base64url = (json) => Buffer.from(JSON.stringify(json)).toString("base64url");

/** The challenge that the stock server writes with these extensions. */
async function written(declared, { registered, payTo = PAYEE, resource } = {}) {
  const kinds = [{ x402Version: 2, scheme: "exact", network: BASE }];
  const server = new x402ResourceServer({ getSupported: async () => ({ kinds, extensions: [], signers: {} }) });
  if (registered) server.registerExtension(registered);
  await server.register(BASE, new ExactEvmScheme()).initialize();
  const accepts = await server.buildPaymentRequirements({ scheme: "exact", network: BASE, payTo, price: "$0.01" });
  const challenge = await server.createPaymentRequiredResponse(accepts, { url: RESOURCE, ...resource }, undefined, { ...BAZAAR, ...declared });
  return JSON.parse(JSON.stringify(challenge));
}

async function graded(t, challenges) {
  const encode = (challenge) => Buffer.from(JSON.stringify(challenge)).toString("base64");
  const responses = challenges.map((one) => ({ headers: { "Cache-Control": "no-store", "PAYMENT-REQUIRED": encode(one) }, body: "" }));
  return (await gradeAll(t, responses, "--url", RESOURCE)).map(({ findings, not_checked, payers }) => ({
    raised: findings.map(({ id }) => id),
    unchecked: not_checked.map(({ id }) => id).filter((id) => /^(signed-offer|extension|sign-in)/.test(id)),
    client: payers.find(({ party }) => party === "x402-client").verdict,
  }));
}

const CLEAN = { raised: [], unchecked: [], client: "yes" };

const signedBy = (issuer, payTo) => written(x.declareOfferReceiptExtension(), { registered: x.createOfferReceiptExtension(issuer), payTo });
const offerOf = (challenge) => challenge.extensions["offer-receipt"].info.offers[0];

function jwsKey(algorithm) {
  const namedCurve = { ES256K: "secp256k1", ES256: "P-256" }[algorithm];
  const { publicKey, privateKey } = generateKeyPairSync(namedCurve ? "ec" : "ed25519", { namedCurve });
  const jwk = publicKey.export({ format: "jwk" });
  const [px, py] = [jwk.x, jwk.y ?? ""].map((part) => Buffer.from(part, "base64url"));
  const multicodec = { EdDSA: [0xed, 1], ES256K: [0xe7, 1], ES256: [0x80, 0x24] }[algorithm];
  const address = namedCurve && publicKeyToAddress(`0x04${px.toString("hex")}${py.toString("hex")}`);
  const signBytes = async (bytes) => sign(namedCurve ? "sha256" : null, bytes, { key: privateKey, dsaEncoding: "ieee-p1363" }).toString("base64url");
  return {
    address,
    kids: [
      `did:key:z${base58(multicodec, namedCurve ? [2 + (py.at(-1) & 1)] : [], px)}`,
      `did:jwk:${base64url(jwk)}#0`,
      namedCurve ? `did:pkh:${BASE}:${address}` : `did:pkh:solana:5eykt4UsFv8P8NJdTREpY1vzqKqZKvdp:${base58(px)}`,
    ],
    issuer: (kid) => x.createJWSOfferReceiptIssuer(kid, { kid, format: "jws", algorithm, sign: signBytes }),
  };
}

test("an EIP-712 offer verifies for its payee, and another signer is noted but not accused", async (t) => {
  const account = privateKeyToAccount(generatePrivateKey());
  const issuer = x.createEIP712OfferReceiptIssuer(`did:pkh:eip155:1:${account.address}`, account.signTypedData);
  const [own, other, changed] = await Promise.all([account.address, OTHER_PAYEE, account.address].map((payTo) => signedBy(issuer, payTo)));
  offerOf(changed).payload.validUntil += 1;
  const unproven = { raised: ["signed-offer-other-signer"], unchecked: ["signed-offer-invalid"], client: "yes" };
  assert.deepEqual(await graded(t, [own, other, changed]), [CLEAN, unproven, unproven]);
});

for (const algorithm of ["EdDSA", "ES256K"]) {
  test(`a JWS offer by ${algorithm} verifies under each kind of key id, and not by another key`, async (t) => {
    // Several keys, so that both forms of an ECDSA signature come up.
    const keys = Array.from({ length: 4 }, () => jwsKey(algorithm));
    const signAll = (signerOf) => Promise.all(keys.flatMap((key) => key.kids.map((kid) => signedBy(signerOf(key).issuer(kid), key.address))));
    const sound = await signAll((key) => key);
    const unchecked = algorithm === "EdDSA" ? ["signed-offer-other-signer"] : [];
    for (const seen of await graded(t, sound)) assert.deepEqual(seen, { ...CLEAN, unchecked });
    for (const seen of await graded(t, await signAll(() => jwsKey(algorithm)))) assert.deepEqual(seen.raised, ["signed-offer-invalid"]);
  });
}

test("a JWS offer that we cannot verify is listed as not checked", async (t) => {
  const [p256, ed25519] = [jwsKey("ES256"), jwsKey("EdDSA")];
  const issuers = [p256.issuer(p256.kids[0]), p256.issuer(p256.kids[1]), ed25519.issuer("did:web:api.example.com#key-1")];
  for (const seen of await graded(t, await Promise.all(issuers.map((issuer) => signedBy(issuer))))) {
    assert.deepEqual(seen, { ...CLEAN, unchecked: ["signed-offer-invalid"] });
  }
});

test("a sign-in is faulted exactly where its client refuses to sign", async (t) => {
  const origins = ["https://api.example.com", "https://api.example.com:443", "http://api.example.com", "https://api.example.com:8443", "https://example.com"];
  const signIn = (origin) => x.createSIWxResourceServerExtension({ origin, storage: new x.InMemorySIWxStorage() });
  const challenges = await Promise.all(origins.map((origin) => written(x.declareSIWxExtension({ expirationSeconds: 300 }), { registered: signIn(origin) })));
  const hook = x.createSIWxClientHook(privateKeyToAccount(generatePrivateKey()));
  const signs = await Promise.all(challenges.map(async (paymentRequired) => Boolean(await hook({ paymentRequired, requestUrl: RESOURCE }))));
  assert.deepEqual(signs, [true, true, false, false, false]);
  assert.deepEqual((await graded(t, challenges)).map(({ raised }) => !raised.includes("sign-in-invalid")), signs);
});

test("the other stock extensions raise nothing, but for a required payment id", async (t) => {
  const declared = [
    { "payment-identifier": x.declarePaymentIdentifierExtension(true) },
    { "payment-identifier": x.declarePaymentIdentifierExtension(false) },
    { "builder-code": x.declareBuilderCodeExtension("my_app", ["service_1"]) },
    x.declareEip2612GasSponsoringExtension(),
    x.declareErc20ApprovalGasSponsoringExtension(),
    x.declareDiscoveryExtension({ method: "POST", bodyType: "json", input: { city: "Oslo" } }),
    x.declareDiscoveryExtension({ toolName: "forecast", inputSchema: { type: "object" }, transport: "sse" }),
  ];
  const [required, ...rest] = await graded(t, await Promise.all(declared.map((one) => written(one))));
  assert.deepEqual(required, { raised: ["payment-id-required"], unchecked: [], client: "with-setup" });
  for (const seen of rest) assert.deepEqual(seen, CLEAN);
});

test("a template or a service's metadata is faulted exactly where the facilitator drops it", async (t) => {
  const templates = ["/a/:id", "/@:user/a", "/a/../b", "/%252e%252e", "/a%20b", "/a%zz", "/a%ff", "/%2525252541", "/%25252541", "/", "a"];
  const resources = [
    ...["a".repeat(32), "a".repeat(33), "Météo", ""].map((serviceName) => ({ serviceName })),
    ...[[..."abcde"], [..."abcdef"], ["a", "b".repeat(33)], "a"].map((tags) => ({ tags })),
    ...["https://a.example/i.png", "data:image/png,a", "https://u@a.example/", "http://localhost/", "http://0x7f000001/"].map((iconUrl) => ({ iconUrl })),
  ];
  const challenges = await Promise.all([
    ...templates.map((routeTemplate) => written({ bazaar: { ...BAZAAR.bazaar, routeTemplate } })),
    ...resources.map((resource) => written({}, { resource })),
  ]);
  const seen = await graded(t, challenges);
  for (const [index, challenge] of challenges.entries()) {
    const given = index < templates.length ? { routeTemplate: templates[index] } : resources[index - templates.length];
    const [[key, value]] = Object.entries(given);
    const listed = x.extractDiscoveryInfo(challenge, challenge.accepts[0]);
    const id = key === "routeTemplate" ? "route-template-dropped" : "service-metadata-invalid";
    assert.deepEqual(seen[index].raised, JSON.stringify(listed[key]) === JSON.stringify(value) ? [] : [id], JSON.stringify(given));
  }
});
