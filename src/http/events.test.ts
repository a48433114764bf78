import { expect, test } from "vitest";
import { OPS, testApi } from "../../test/support/api.js";
import { as, joined, listen, testNode } from "../../test/support/nodes.js";
import { sealCursor } from "../features/changes/feed-cursor.js";

const EVENTS = `${OPS}/events`;
const texts = (stream) => stream.events().map(({ text }) => text);

test("a stream starts now, and carries changes from this process, another one and a peer", async () => {
  const { node, bearer } = await testApi();
  await listen(node);
  const edge = await joined(node, "edge");
  await as(node).remember({ text: "before" });
  const stream = await (await bearer()).follow(EVENTS);
  const { id, version } = await as(node).remember({ text: "here\n\nevent: change\ndata: {}" });
  await as(node, { workspace: "other" }).remember({ text: "elsewhere" });
  await as(testNode({ home: node.parts.home.dir })).remember({ text: "beside" });
  await expect.poll(() => texts(stream)).toHaveLength(2);
  await as(edge).remember({ text: "afar" });
  await as(edge).sync();
  await expect.poll(() => texts(stream)).toEqual(["here\n\nevent: change\ndata: {}", "beside", "afar"]);
  expect(stream.events()[0]).toMatchObject({ id, version, kind: "memory", action: "put", subject: "staging" });
});

test("Last-Event-ID resumes with no gap and no repeat, across a restart and inside a frame", async () => {
  const first = await testApi();
  const cut = await (await first.bearer()).follow(EVENTS);
  await expect.poll(cut.lastId).toBeDefined();
  await first.close();
  await cut.ended;

  const all = Array.from({ length: 1500 }, (_, n) => `fact ${n}`);
  for (const part of [all.slice(0, 750), all.slice(750)])
    await as(first.node).import({ records: part.map((text) => ({ text })) });
  const { follow } = await (await testApi(first.node)).bearer();
  const resumed = await follow(EVENTS, { "last-event-id": cut.lastId() });
  await expect.poll(() => texts(resumed)).toEqual(all);
  const again = await follow(`${EVENTS}?after=0`, { "last-event-id": resumed.events()[1400].cursor });
  await expect.poll(() => texts(again)).toEqual(all.slice(1401));
});

test("a replay shows no text that was forgotten or replaced", async () => {
  const { node, bearer } = await testApi();
  const gone = await as(node).remember({ text: "a wrong conclusion" });
  const kept = await as(node).remember({ text: "an old port" });
  await as(node).forget({ id: gone.id });
  await as(node).revise({ id: kept.id, text: "the new port" });
  const { body } = await (await bearer()).send("GET", `${OPS}/changes?after=0`);
  expect(body.results.map(({ action, text }) => [action, text])).toEqual([
    ["put", null],
    ["put", null],
    ["forget", null],
    ["put", "the new port"],
  ]);
});

test("a cursor from a replaced history resets, and one that is no cursor is refused", async () => {
  const { node, bearer } = await testApi();
  const { follow } = await bearer();
  await as(node).remember({ text: "only" });
  const lost = sealCursor(node.parts.key, node.parts.random, { position: 1, changes: 1, frame: "0".repeat(16) });
  const stream = await follow(EVENTS, { "last-event-id": lost });
  await expect.poll(() => texts(stream)).toEqual(["only"]);
  expect(stream.events("reset")).toHaveLength(1);
  expect((await follow(EVENTS, { "last-event-id": "17" })).status).toBe(400);
});

test("a revoked token's stream ends without another change", async () => {
  const { node, bearer } = await testApi();
  const { follow, id } = await bearer();
  const stream = await follow(EVENTS);
  await as(node).tokenRevoke({ id });
  await as(node).remember({ text: "too late" });
  await stream.ended;
  expect(stream.events()).toEqual([]);
  expect(stream.events("error")[0].error.code).toBe("unauthenticated");
});
