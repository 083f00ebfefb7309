import assert from "node:assert/strict";
import { test } from "node:test";
import { PaymentRequirementsSchema } from "x402/types";
import { challenges, offering, onEveryV1Network, schemeChallenges } from "./support/challenges.js";
import { gradeAll } from "./support/graded.js";
import { officialClient } from "./support/x402-client.js";
import { stockOptions } from "./support/x402-server.js";

const MIXTURES = Number(process.env.MIXTURES ?? 500);

const ruling = ({ payers }) => payers.find(({ party }) => party === "x402-client");

test("we never call payable what the official client refuses, and name why we are stricter", async (t) => {
  const client = await officialClient(t);
  const cases = [...challenges(MIXTURES), ...onEveryV1Network(), ...schemeChallenges(await stockOptions(), MIXTURES)];
  const graded = await gradeAll(t, cases);

  const tally = { yes: 0, withSetup: 0, bothRefuse: 0, stricter: 0, unknown: 0 };
  const [reasons, payable, wrong] = [new Set(), new Set(), []];
  for (const [index, seen] of graded.entries()) {
    const [response, { verdict, reason, because }] = [cases[index], ruling(seen)];
    const option = response.accepts?.[reason.match(/accepts\[(\d+)\]/)?.[1] ?? 0];
    const named = because.filter((id) => [...seen.findings, ...seen.not_checked].some((entry) => entry.id === id));
    const asItComes = await client.signsAsItComes(response);
    const fail = (why) => wrong.push(`we said ${verdict} (${reason}), and ${why}: ${response.label}`);
    if (verdict === "yes") {
      if (!asItComes) fail("the client refused");
      tally.yes++;
    } else if (verdict === "with-setup") {
      if (!(await client.signsSetUpFor(option, response))) fail("the client refused once set up");
      payable.add(`${option.scheme} ${option.network.split(":")[0]}`);
      tally.withSetup++;
    } else if (verdict === "unknown") {
      tally.unknown++;
    } else if (asItComes || (await client.signsSetUpFor(option, response))) {
      named.forEach((id) => reasons.add(id));
      tally.stricter++;
    } else {
      tally.bothRefuse++;
    }
    const owesReason = !["yes", "with-setup"].includes(verdict) || (asItComes && verdict !== "yes" && response.accepts.length === 1);
    if (owesReason && named.length === 0) fail("no finding says why");
  }

  t.diagnostic(`${cases.length} challenges: ${JSON.stringify(tally)}; stricter for ${[...reasons].sort().join(", ")}`);
  assert.deepEqual(wrong, []);
  assert.deepEqual(client.strays, [], "the client tried to send something");
  // Refusing everything would pass the checks above.
  assert.ok(tally.yes > 200 && tally.withSetup > 200 && tally.bothRefuse > 200, JSON.stringify(tally));
  assert.ok(tally.stricter + tally.unknown < cases.length / 5, JSON.stringify(tally));
  assert.ok(reasons.has("eip712-domain-mismatch") && reasons.has("payee-invalid"));
  for (const kind of ["upto eip155", "batch-settlement eip155", "auth-capture eip155", "upto solana", "exact algorand", "exact stellar"]) {
    assert.ok(payable.has(kind), `nothing of ${kind} was payable`);
  }
});

test("what the official server writes draws an error only if the official client cannot pay it", async (t) => {
  const client = await officialClient(t);
  const [whole, bare] = [await stockOptions(), await stockOptions({ isBare: true })];
  const options = [...whole, ...bare];
  const cases = options.map((option) => offering(option));
  let unpayable = 0;
  for (const [index, seen] of (await gradeAll(t, cases)).entries()) {
    const errors = seen.findings.filter(({ severity }) => severity === "error").map(({ id }) => id);
    const { verdict } = ruling(seen);
    if (errors.length === 0) {
      assert.match(verdict, /^(yes|with-setup)$/, cases[index].label);
    } else {
      assert.ok(!(await client.signsSetUpFor(options[index], cases[index])), `${errors} on ${cases[index].label}`);
      unpayable++;
    }
  }
  t.diagnostic(`${cases.length} stock challenges, ${bare.length} from a facilitator that announces nothing; ${unpayable} with an error`);
  assert.ok(unpayable > 0 && unpayable < bare.length);
});

test("we warn of a version 1 network exactly when the old client's schema refuses it", async (t) => {
  const cases = [...onEveryV1Network()];
  for (const [index, { findings }] of (await gradeAll(t, cases)).entries()) {
    const isWarned = findings.some(({ id }) => ["network-unknown", "network-too-new-for-v1"].includes(id));
    assert.equal(isWarned, !PaymentRequirementsSchema.safeParse(cases[index].accepts[0]).success, cases[index].label);
  }
});
