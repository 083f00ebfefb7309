import assert from "node:assert/strict";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { startEverySchemeSeller } from "./servers/every-scheme.js";
import { scratch, serve } from "./support/fixture.js";
import { check } from "./support/tollscope.js";

/** The routes whose challenges have something that can move money beside the common terms. */
const WITH_MEMBERS = /upto|batch|auth-capture|upfront|every-option|splits|session|subscription/;

/** The same pins as the first release wrote them: no members, and a pin for each further payee. */
function inFormat1(file) {
  const pins = file.split("[[pin]]").slice(1);
  const old = pins.flatMap((pin) => {
    const terms = `[[pin]]${pin.split("[pin.members]")[0].replace(/^rail = .*\n/m, "")}`;
    const others = [...pin.matchAll(/\.(?:recipient|escrowContract)" = (.*)/g)];
    return [terms, ...others.map(([, payee]) => terms.replace(/^pay_to = .*/m, `pay_to = ${payee}`))];
  });
  return `format = 1\n${old.join("")}`;
}

test("what the official servers write is pinned once, and each later challenge is allowed", async (t) => {
  const seller = await serve(t, startEverySchemeSeller);
  const folder = await scratch(t);

  for (const path of seller.paths) {
    await t.test(path, async () => {
      const file = join(folder, `${path.slice(1)}.toml`);
      const refusals = async (...flags) => {
        const { observation } = await check(seller, path, "--method", "GET", "--pins", file, ...flags);
        return observation.pins.refusals;
      };
      await writeFile(file, "");
      assert.deepEqual(await refusals("--update-pins"), []);
      const written = await readFile(file, "utf8");
      assert.equal(written.includes("[pin.members]"), WITH_MEMBERS.test(path), written);
      assert.deepEqual(await refusals(), [], written);

      await writeFile(file, inFormat1(written));
      assert.deepEqual(await refusals(), [], inFormat1(written));
    });
  }
});
