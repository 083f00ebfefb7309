import assert from "node:assert/strict";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import express from "express";
import { startRecorder } from "./servers/recorder.js";
import { MOVED_FROM_TESTNET, startListedSeller } from "./servers/x402-listed.js";
import { scratch, serve } from "./support/fixture.js";
import { guarded } from "./support/guards.js";
import { run } from "./support/process.js";
import { binary } from "./support/tollscope.js";

const script = (name) => fileURLToPath(new URL(`../../action/${name}.sh`, import.meta.url));

/** Runs one of the Action's steps with the variables that a runner sets. */
function step(folder, name, variables, ...args) {
  const runner = { RUNNER_TEMP: folder, GITHUB_OUTPUT: join(folder, "output"), GITHUB_STEP_SUMMARY: join(folder, "summary") };
  const assignments = Object.entries({ ...runner, ...variables }).map(([key, value]) => `${key}=${value}`);
  return run("env", [...assignments, "bash", script(name), ...args]);
}

test("the Action installs what the release workflow packs, and refuses a changed file", async (t) => {
  const [folder, releases] = [await scratch(t), await serve(t, startRecorder)];
  const packed = await step(folder, "pack", {}, binary(), "x86_64-unknown-linux-gnu", folder);
  assert.equal(packed.exitCode, 0, packed.stderr);
  releases.app.use("/latest/download", express.static(folder));
  const runner = { RELEASES_URL: releases.origin, INPUT_VERSION: "latest", RUNNER_OS: "Linux", RUNNER_ARCH: "X64" };

  const installed = await step(folder, "install", runner);
  assert.equal(installed.exitCode, 0, installed.stderr);
  const [, path] = (await readFile(join(folder, "output"), "utf8")).match(/^binary=(.*)$/m);
  assert.match((await run(path, ["--version"])).stdout, /^tollscope /);

  await writeFile(join(folder, "tollscope-x86_64-unknown-linux-gnu.tar.gz"), "other bytes");
  const refused = await step(folder, "install", runner);
  assert.equal(refused.exitCode, 1);
  assert.match(refused.stdout, /^::error::.*checksum/m);
});

test("the Action annotates, writes a summary and its reports, and fails the job", async (t) => {
  const [folder, seller] = [await scratch(t), await serve(t, startListedSeller, { weatherPrice: MOVED_FROM_TESTNET })];
  const inputs = {
    BINARY: binary(),
    INPUT_URL: seller.origin,
    INPUT_WAIT: "5s",
    INPUT_ARGS: "--no-reference\n--skip readiness",
    GITHUB_REPOSITORY: "o/r",
    GITHUB_WORKFLOW_REF: "o/r/.github/workflows/pay.yml@refs/heads/main",
  };
  const { exitCode, stdout } = await guarded(seller, () => step(folder, "run", inputs));
  assert.equal(exitCode, 1);
  assert.match(stdout, /^::error file=\.github\/workflows\/pay\.yml,title=eip712-domain-mismatch::GET /m);
  assert.match(await readFile(join(folder, "summary"), "utf8"), /^## tollscope doctor: Failed/);
  const outputs = Object.fromEntries((await readFile(join(folder, "output"), "utf8")).trim().split("\n").map((line) => line.split("=")));
  assert.equal(outputs.result, "failed");
  assert.equal(JSON.parse(await readFile(outputs.sarif, "utf8")).version, "2.1.0");

  assert.equal((await step(folder, "run", { ...inputs, INPUT_FAIL_ON: "never" })).exitCode, 0);
});
