import assert from "node:assert/strict";
import { test } from "node:test";
import { SendMessageRequest, TaskState } from "@a2a-js/sdk";
import { ClientFactory, ServiceParameters, withA2AExtensions } from "@a2a-js/sdk/client";
import { EXTENSION, startA2aSeller } from "./servers/a2a.js";
import { serve } from "./support/fixture.js";
import { check, replay } from "./support/tollscope.js";

const V1 = { message: { messageId: "m", role: "ROLE_USER", parts: [{ text: "Tides?" }] } };
const V0 = { message: { kind: "message", messageId: "m", role: "user", parts: [{ kind: "text", text: "Tides?" }] } };
const V0_REST = { message: { messageId: "m", role: "ROLE_USER", content: [{ text: "Tides?" }] } };
const call = (method, params) => ({ jsonrpc: "2.0", id: 1, method, params });

const ask = (seller, path, body) => check(seller, path, "--body", JSON.stringify(body), "--rubric", "7+");
const errors = ({ findings }) => findings.filter(({ severity }) => severity === "error").map(({ id }) => id);

async function send(seller, params) {
  const client = await new ClientFactory().createFromAgentCard(seller.card);
  const serviceParameters = ServiceParameters.create(withA2AExtensions(EXTENSION));
  return client.sendMessage(SendMessageRequest.fromJSON(params), { serviceParameters });
}

for (const [name, path, body] of [
  ["1.0 over JSON-RPC", "/rpc", call("SendMessage", V1)],
  ["0.3 over JSON-RPC", "/rpc", call("message/send", V0)],
  ["1.0 over REST", "/rest/message:send", V1],
  ["0.3 over REST", "/rest/v1/message:send", V0_REST],
]) {
  test(`an agent that requires the x402 extension is quoted in A2A ${name}`, async (t) => {
    const seller = await serve(t, startA2aSeller);
    const checked = await ask(seller, path, body);
    const { rule, prices, payers } = checked.observation;

    assert.deepEqual([checked.exitCode, rule, prices], [0, "T3", ["0.01 USDC on Base"]], JSON.stringify(checked));
    const offered = payers.filter(({ verdict }) => verdict !== "not-offered");
    assert.deepEqual(offered.map(({ party, verdict }) => [party, verdict]), [["a2a-client", "with-setup"]]);
    assert.match((await replay(seller, checked)).stdout, /x402\.payment\.required/);

    const headers = { "Content-Type": "application/json" };
    const bare = await fetch(seller.origin + path, { method: "POST", headers, body: JSON.stringify(body) });
    assert.doesNotMatch(await bare.text(), /x402\.payment\.required/, "the headers are what draws it");
  });
}

test("a task takes a second message only if we find no fault in its state", async (t) => {
  for (const [state, expected] of [
    [TaskState.TASK_STATE_INPUT_REQUIRED, []],
    [TaskState.TASK_STATE_COMPLETED, ["a2a-task-state-wrong"]],
  ]) {
    const seller = await serve(t, startA2aSeller, { state });
    assert.deepEqual(errors((await ask(seller, "/rpc", call("SendMessage", V1))).observation), expected);

    const task = await send(seller, V1);
    const again = send(seller, { message: { ...V1.message, messageId: "n", taskId: task.id } });
    await (expected.length ? assert.rejects(again, /terminal/) : again);
  }
});

test("the client throws on a task that comes with status 402", async (t) => {
  const seller = await serve(t, startA2aSeller, { httpStatus: 402 });

  assert.deepEqual(errors((await ask(seller, "/rpc", call("SendMessage", V1))).observation), ["a2a-http-status-wrong"]);
  await assert.rejects(send(seller, V1), /402/);
});
