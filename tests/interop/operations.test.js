import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { Webhook, WebhookVerificationError } from "standardwebhooks";
import { startSeller } from "./servers/seller.js";
import { scratch, serve } from "./support/fixture.js";
import { start, startSite } from "./support/running.js";

const promtool = (input) => spawnSync("promtool", ["check", "metrics"], { input, encoding: "utf8" });

async function assertPromtoolAccepts(url, series) {
  const metrics = await (await fetch(url)).text();
  const { status, stderr, error } = promtool(metrics);
  assert.match(metrics, series);
  assert.equal(status, 0, error?.message ?? stderr);
  assert.notEqual(promtool(`${metrics}broken{ 1\n`).status, 0);
}

test("Standard Webhooks verifies an alert, and promtool accepts both kinds of metrics", { timeout: 120_000 }, async (t) => {
  const [seller, folder] = [await serve(t, startSeller), await scratch(t)];
  const [list, archive] = [join(folder, "list.txt"), join(folder, "archive")];
  const secret = `whsec_${randomBytes(24).toString("base64")}`;
  let asked = 0;
  seller.app.get("/paid", (req, res) => (asked++ === 0 ? res.sendStatus(200) : req.socket.destroy()));
  const delivery = new Promise((resolve) => {
    seller.app.post("/hook", ({ headers }, res) => {
      resolve({ headers, body: seller.requests.find(({ path }) => path === "/hook").body });
      res.sendStatus(204);
    });
  });
  await writeFile(list, `GET ${seller.origin}/paid\n`);

  const flags = `--allow-private --no-reference --host-rate 0 --every 2s --metrics-listen 127.0.0.1:0`.split(" ");
  const args = ["collect", list, "--archive", archive, "--webhook", `${seller.origin}/hook`, ...flags];
  const collector = await serve(t, () => start(args, { TOLLSCOPE_WEBHOOK_SECRET: secret }));
  const { address } = await collector.next("address");
  const { body, headers } = await delivery;
  assert.equal(new Webhook(secret).verify(body, headers).type, "outcome.changed");
  assert.throws(() => new Webhook(secret).verify(`${body} `, headers), WebhookVerificationError);
  await assertPromtoolAccepts(`http://${address}/metrics`, /^tollscope_collector_events_total\{/m);
  await collector.close();

  const site = await serve(t, () => startSite("serve", "--archive", archive));
  await fetch(site.url);
  await assertPromtoolAccepts(`${site.url}metrics`, /^tollscope_http_request_duration_seconds_bucket\{/m);
});
