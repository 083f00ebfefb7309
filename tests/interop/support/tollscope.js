import assert from "node:assert/strict";
import { resolve } from "node:path";
import { guarded } from "./guards.js";
import { run } from "./process.js";

export function binary() {
  assert.ok(process.env.TOLLSCOPE_BIN, "set TOLLSCOPE_BIN to the path of the tollscope binary");
  return resolve(process.env.TOLLSCOPE_BIN);
}

export const tollscope = (...args) => run(binary(), args);

/** Runs `tollscope doctor` on one of a seller's paths, under the guards. */
export function doctor(seller, path, ...flags) {
  return guarded(seller, () => tollscope("doctor", seller.origin + path, ...flags, "--no-reference"));
}

/** Runs `tollscope check` on one of a seller's paths, under the guards. */
export function check(seller, path, ...flags) {
  const url = seller.origin + path;

  return guarded(seller, async () => {
    const { exitCode, stdout, stderr } = await tollscope("check", url, ...flags, "--json", "--no-reference");
    assert.match(stdout, /^\{.*\}\n$/, `expected one line of JSON; exit ${exitCode}\n${stdout}\n${stderr}`);
    const observation = JSON.parse(stdout);
    assert.equal(observation.url, url);
    return { exitCode, observation };
  });
}

/** Runs the `curl` command of an earlier `check` as a reader would paste it, under the guards. */
export function replay(seller, { observation }) {
  assert.ok(observation.curl?.includes(observation.url), `not a command for this URL: ${observation.curl}`);

  return guarded(seller, async () => {
    const { exitCode, stdout, stderr } = await run("bash", ["-c", observation.curl]);
    assert.equal(exitCode, 0, `${observation.curl}\n${stderr}`);
    return { stdout };
  });
}

/** Runs a command that prints one line of JSON, and gives that. */
export async function json(...args) {
  const { stdout, stderr } = await run(process.env.TOLLSCOPE_BIN, [...args, "--json"]);
  assert.match(stdout, /^\{.*\}\n$/, stderr);
  return JSON.parse(stdout);
}

/** Audits a site, and gives its headline and its criteria by id. */
export async function audit(site, ...flags) {
  const report = await json("audit", site.origin, "--ca-file", site.cert, "--no-reference", ...flags);
  return { headline: report.headline, ...Object.fromEntries(report.criteria.map((one) => [one.id, one])) };
}
