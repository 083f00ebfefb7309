import assert from "node:assert/strict";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { scratch } from "./fixture.js";
import { tollscope } from "./tollscope.js";

const FILES_AT_ONCE = 200;

/** Saves each of these 402 responses, and gives what `tollscope grade` makes of it. */
export async function gradeAll(t, responses, ...flags) {
  const folder = await scratch(t);
  const files = responses.map((_, index) => join(folder, `${index}.http`));
  for (const [index, { headers, body }] of responses.entries()) {
    const lines = Object.entries({ Date: new Date().toUTCString(), ...headers }).map(([name, value]) => `${name}: ${value}\r\n`);
    await writeFile(files[index], `HTTP/1.1 402 Payment Required\r\n${lines.join("")}\r\n${body}`);
  }
  const graded = [];
  for (let start = 0; start < files.length; start += FILES_AT_ONCE) {
    const { stdout } = await tollscope("grade", "--json", ...flags, ...files.slice(start, start + FILES_AT_ONCE));
    graded.push(...stdout.trimEnd().split("\n").map((line) => JSON.parse(line)));
  }
  assert.equal(graded.length, responses.length);
  return graded;
}
