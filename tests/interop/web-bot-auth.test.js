import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { jwkToKeyID, verify } from "web-bot-auth";
import { helpers, verifierFromJWK } from "web-bot-auth/crypto";
import { startSite } from "./servers/site.js";
import { serve } from "./support/fixture.js";
import { audit, json } from "./support/tollscope.js";

test("a site that checks signatures with web-bot-auth admits our signed agent, on every hop", async (t) => {
  const site = await serve(t, startSite);
  const as = (name) => ["--agent-key", join(site.folder, name), "--agent", "https://agent.test"];
  await json("identity", "key", join(site.folder, "known.json"));
  await json("identity", "key", join(site.folder, "stranger.json"));
  await json("identity", "files", ...as("known.json"), "--out", join(site.folder, "www"));
  const [jwk] = JSON.parse(readFileSync(join(site.folder, "www/.well-known/http-message-signatures-directory"))).keys;
  assert.equal(jwk.kid, await jwkToKeyID(jwk, helpers.WEBCRYPTO_SHA256, helpers.BASE64URL_DECODE));

  const verifier = await verifierFromJWK(jwk);
  const nonces = new Set();
  const guarded = (page) => async ({ url, headers }) => {
    try {
      await verify(new Request(site.origin + url, { headers }), verifier);
      nonces.add(headers["signature-input"].match(/nonce="(.+?)"/)[1]);
      return page;
    } catch {
      return { status: 403 };
    }
  };
  site.routes.set("/", guarded({ status: 302, headers: { location: "/home" } }));
  site.routes.set("/home", guarded({ body: "Welcome" }));

  const report = await audit(site, ...as("known.json"));
  assert.deepEqual([report["R1.2"].result, report["R3.2"].result, nonces.size], ["met", "not_met", 2]);
  assert.equal((await audit(site, ...as("stranger.json")))["R1.2"].result, "not_met");
});
