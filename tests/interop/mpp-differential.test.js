import assert from "node:assert/strict";
import { writeFile } from "node:fs/promises";
import { Socket } from "node:net";
import { join } from "node:path";
import { test } from "node:test";
import { stockChallenges } from "./servers/mpp-stock.js";
import { scratch } from "./support/fixture.js";
import { attempt, paysAsWrapper } from "./support/mpp-buyer.js";
import { NOW, ROUTE, mppChallenges } from "./support/mpp-challenges.js";
import { tollscope } from "./support/tollscope.js";

const MIXTURES = Number(process.env.MIXTURES ?? 500);
const FILES_IN_A_RUN = 200;

/** Stops the clock at the responses' `Date`, and gives a check that mppx reached for no network. */
function isolate(t) {
  t.mock.timers.enable({ apis: ["Date"], now: NOW });
  const refuse = () => assert.fail("nothing may be sent");
  const ways = [t.mock.method(globalThis, "fetch", refuse), t.mock.method(Socket.prototype, "connect", refuse)];
  return () => assert.deepEqual(ways.map((way) => way.mock.callCount()), [0, 0], "mppx tried to send something");
}

async function gradeAll(folder, cases) {
  const files = cases.map((_, index) => join(folder, `${index}.http`));
  for (const [index, { status, headers, body }] of cases.entries()) {
    const lines = [["Date", new Date(NOW).toUTCString()], ...headers].map(([name, value]) => `${name}: ${value}\r\n`);
    await writeFile(files[index], `HTTP/1.1 ${status} Status\r\n${lines.join("")}\r\n${body}`);
  }
  const graded = [];
  for (let start = 0; start < files.length; start += FILES_IN_A_RUN) {
    const { stdout } = await tollscope("grade", "--json", "--url", ROUTE, ...files.slice(start, start + FILES_IN_A_RUN));
    graded.push(...stdout.trimEnd().split("\n").map((line) => JSON.parse(line)));
  }
  assert.equal(graded.length, cases.length);
  return graded;
}

/** Our verdict on each case, beside what mppx did. Inside JSON-RPC it has two clients, and both must pay. */
async function compare(t, cases) {
  const graded = await gradeAll(await scratch(t), cases);
  const rows = [];
  for (const [index, one] of cases.entries()) {
    const payer = graded[index].payers.find(({ party }) => party === (one.isRpc ? "mcp-client" : "mpp-client"));
    const { pays, why } = await attempt(one);
    const paid = pays && (!one.isRpc || (await paysAsWrapper(one.reply)));
    rows.push({ ...graded[index], ...payer, one, paid, why: pays ? "McpClient.wrap refused" : why });
  }
  return rows;
}

/** Fails with every row that is under any of these faults. */
function assertNone(faults) {
  const line = (fault, { one, verdict, because, why, paid }) => `${fault}: ${one.label}: ${verdict} [${because}] ${paid ? "" : why}`;
  const lines = Object.entries(faults).flatMap(([fault, rows]) => rows.map((row) => line(fault, row)));
  assert.ok(lines.length === 0, lines.join("\n"));
}

test("we never call payable what mppx refuses, and name why we are stricter", async (t) => {
  const assertNothingSent = isolate(t);
  const rows = await compare(t, [...mppChallenges(MIXTURES)]);
  const stricter = rows.filter(({ verdict, paid }) => paid && verdict !== "yes");
  const named = ({ because, findings, not_checked }) => because.filter((id) => [...findings, ...not_checked].some((entry) => entry.id === id));
  const reasons = new Set(stricter.flatMap(named));
  const tally = {
    inJsonRpc: rows.filter(({ one }) => one.isRpc).length,
    bothPay: rows.filter(({ verdict, paid }) => paid && verdict === "yes").length,
    bothRefuse: rows.filter(({ verdict, paid }) => !paid && verdict !== "yes").length,
    stricter: stricter.length,
  };
  t.diagnostic(`${rows.length} responses: ${JSON.stringify(tally)}; stricter for ${[...reasons].sort().join(", ")}`);

  // Where we say that a subscription needs only its method, adding that must be enough.
  const subscriptions = rows.filter(({ reason, one }) => reason.includes("tempo.subscription") && !one.label.includes(" + "));
  for (const row of subscriptions) Object.assign(row, await attempt(row.one, { extended: true }));
  t.diagnostic(`${subscriptions.length} subscriptions were signed once their method was added`);

  assertNone({
    "we said yes, and mppx refused": rows.filter(({ verdict, paid }) => !paid && verdict === "yes"),
    "mppx paid, and we name no reason not to": stricter.filter((row) => named(row).length === 0),
    "we said that mppx refuses, and it paid": stricter.filter((row) => named(row).join() === "mpp-client-refuses"),
    "tempo.subscription was not enough": subscriptions.filter(({ pays }) => !pays),
  });
  assertNothingSent();
  // Refusing everything would pass the checks above.
  assert.ok(tally.bothPay > 300 && tally.bothRefuse > 300 && tally.stricter < rows.length / 5, JSON.stringify(tally));
  assert.ok(subscriptions.length > 20 && reasons.has("payee-invalid"));
});

test("what the stock mppx server writes draws no error, and is a yes exactly where its client pays", async (t) => {
  const assertNothingSent = isolate(t);
  const cases = [];
  for await (const one of stockChallenges()) cases.push(one);
  const rows = await compare(t, cases);
  const paid = rows.filter((row) => row.paid).length;
  t.diagnostic(`${rows.length} responses: ${paid} are paid as they come, and ${rows.length - paid} need a setting`);

  const errors = rows.flatMap(({ one, findings }) => findings.filter((f) => f.severity === "error").map((f) => `${one.label}: ${f.message}`));
  assert.deepEqual(errors, []);
  assertNone({ "not what mppx did": rows.filter((row) => row.verdict !== (row.paid ? "yes" : "with-setup")) });
  assertNothingSent();
  assert.ok(paid > 60 && paid < rows.length);
});
