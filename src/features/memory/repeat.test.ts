import { describe, expect, test } from "vitest";
import { OPS, testApi } from "../../../test/support/api.js";
import { as, digests, failure, joined, listen, movableClock, testNode } from "../../../test/support/nodes.js";
import { opsNode, pairOf } from "../../../test/support/state.js";
import { systemClock } from "../../environment.js";
import { DAY_MS, LIMITS } from "../../limits.js";

const [RED, GREEN] = ["status: red", "status: green"];
const FIELDS = { pin: true, tags: ["ci"], meta: { run: 7 }, at: "2026-03-14T00:00:00.000Z", expires: "30d" };
const texts = (memories) => memories.map(({ text }) => text);

/** Its clock stands still unless it is moved, so that writes share a millisecond. */
function stillNode() {
  const nowMs = Date.now();
  const clock = movableClock({ ...systemClock, now: () => nowMs });
  const node = testNode({ clock });
  return { node, clock, agent: as(node) };
}

describe.each([
  ["remember", (agent, memory) => agent.remember(memory)],
  [
    "write-back",
    async (agent, memory) => {
      const { memories, created, updated } = await agent.writeBack({ memories: [memory] });
      return { ...memories[0], created, updated };
    },
  ],
])("a repeat through %s", (_, say) => {
  test("applies its fields to the same memory; a retry or a plain repeat then writes nothing", async () => {
    const { node, clock, agent } = stillNode();
    const { id } = await say(agent, { text: RED });
    const repeat = await say(agent, { text: RED, ...FIELDS });
    expect(repeat).toMatchObject({ id, created: false, updated: true });
    const { pin: pinned, expires: __, ...same } = FIELDS;
    const expiresAt = new Date(clock.now() + 30 * DAY_MS).toISOString();
    expect((await agent.list()).results).toMatchObject([{ id, version: repeat.version, pinned, expiresAt, ...same }]);

    const before = await digests(node);
    clock.move(3000);
    for (const fields of [FIELDS, {}, { tags: [], meta: {} }]) {
      expect(await say(agent, { text: RED, ...fields })).toEqual({ ...repeat, updated: undefined });
    }
    expect(await digests(node)).toEqual(before);
  });

  test.each([0, 60_000])("makes it the newest, with %i ms between writes", async (gapMs) => {
    const { clock, agent } = stillNode();
    const ids = new Map();
    for (const text of [RED, GREEN, RED, GREEN, RED, "status: blue"]) {
      clock.move(gapMs);
      const { id, created } = await say(agent, { text });
      expect([id, created]).toEqual([ids.get(text) ?? id, !ids.has(text)]);
      ids.set(text, id);
      expect((await agent.list()).results[0].text).toBe(text);
      expect((await agent.brief()).memories[0].text).toBe(text);
      expect(Date.parse((await agent.get({ id })).at) - clock.now()).toBeGreaterThanOrEqual(0);
    }
  });
});

test("recall puts the status said last first", async () => {
  const { agent, clock } = stillNode();
  const all = [RED, GREEN, "status: blue", "status: amber", "status: grey"];
  for (const text of [...all, ...all]) {
    clock.move(1);
    await agent.remember({ text });
    expect((await agent.recall({ query: "status" })).results[0].text).toBe(text);
  }
});

test("tags and meta add up within their limits, a pin can be lifted, and a later repeat renews an expiry", async () => {
  const { clock, agent } = stillNode();
  const { id } = await agent.remember({ text: RED, ...FIELDS });
  clock.move(DAY_MS);
  await agent.remember({ text: RED, tags: ["prod"], meta: { by: "probe" }, pin: false, expires: "30d" });
  expect(await agent.get({ id })).toMatchObject({
    ...{ tags: ["ci", "prod"], meta: { run: 7, by: "probe" }, pinned: false },
    expiresAt: new Date(clock.now() + 30 * DAY_MS).toISOString(),
  });
  const tags = Array.from({ length: LIMITS.tags }, (_, n) => `t${n}`);
  for (const fields of [{ tags }, { meta: { big: "x".repeat(LIMITS.metaBytes - 12) } }]) {
    expect((await failure(agent.remember({ text: RED, ...fields }))).message).toMatch(/This repeats the memory/);
  }
});

test("a time that was given stays, and neither the future nor another session moves a repeat", async () => {
  const { node, agent } = stillNode();
  const dated = await agent.remember({ text: "Shipped v2.", at: FIELDS.at });
  const red = await agent.remember({ text: RED });
  await agent.remember({ text: "The freeze ends.", at: "2999-01-01" });
  await as(node, { session: "run-2" }).remember({ text: GREEN });
  expect(await agent.remember({ text: "Shipped v2." })).toEqual({ ...dated, created: false });
  expect(await agent.remember({ text: RED })).toEqual({ ...red, created: false });
});

test("a write-back of several is retried without a write, and takes a new order", async () => {
  const { node, agent } = stillNode();
  const say = (...all) => agent.writeBack({ memories: all.map((text) => ({ text })) });
  for (const said of [
    [RED, GREEN],
    [GREEN, RED],
    [GREEN, "status: blue", RED],
  ]) {
    await say(...said);
    expect(texts((await agent.list()).results)).toEqual(said.toReversed());
    const before = await digests(node);
    expect(await say(...said)).toMatchObject({ created: false });
    expect(await digests(node)).toEqual(before);
  }
});

test("it is the newest in a long session too", async () => {
  const { agent } = stillNode();
  await agent.remember({ text: RED });
  await agent.writeBack({ memories: Array.from({ length: LIMITS.listResults }, (_, n) => ({ text: `note ${n}` })) });
  expect(await agent.remember({ text: RED })).toMatchObject({ updated: true });
  expect(await agent.remember({ text: RED })).not.toHaveProperty("updated");
  expect(texts((await agent.list({ limit: 1 })).results)).toEqual([RED]);
});

test("a status that was first said by a clock far ahead is the newest once it is said again", async () => {
  const clock = movableClock(systemClock);
  const agent = as(testNode({ clock }));
  clock.move(3650 * DAY_MS);
  const { id } = await agent.remember({ text: "status: red" });
  clock.move(-3650 * DAY_MS);
  await agent.remember({ text: "status: green" });
  expect(await agent.remember({ text: "status: red" })).toMatchObject({ id, created: false });
  expect((await agent.list()).results.map(({ text }) => text)).toEqual(["status: red", "status: green"]);
});

test("a retry with a key moves nothing", async () => {
  const { agent } = stillNode();
  const first = await agent.remember({ text: RED, key: "k" });
  await agent.remember({ text: GREEN });
  expect(await agent.remember({ text: RED, key: "k" })).toEqual({ ...first, created: false });
  expect(texts((await agent.list()).results)).toEqual([GREEN, RED]);
});

test("nodes agree on it, though their clocks differ and both repeat it", async () => {
  const clock = movableClock(systemClock);
  clock.move(20_000);
  const hub = testNode({ clock });
  await listen(hub);
  const edge = await joined(hub, "edge");
  await as(edge).remember({ text: RED });
  await as(hub).remember({ text: GREEN });
  await as(edge).sync();
  await as(edge, { local: true }).remember({ text: RED });
  expect(texts((await as(edge, { local: true }).list()).results)).toEqual([RED, GREEN]);
  await as(hub).remember({ text: RED });
  await as(edge).sync();
  const { results } = await as(edge).list();
  expect(results).toMatchObject([{ text: RED, conflicts: [] }, { text: GREEN }]);
  expect((await as(hub).list()).results).toEqual(results);
});

test("it leaves a conflict for someone to resolve", async () => {
  const { hub, edge, meet } = await pairOf(testNode());
  const { id } = await as(hub).remember({ text: "status: unknown" });
  await meet();
  await as(hub).revise({ id, text: GREEN });
  await as(edge, { local: true }).revise({ id, text: RED });
  await meet();
  const { text, conflicts } = await as(hub).get({ id });
  await as(hub).remember({ text, pin: true });
  expect(conflicts).toHaveLength(1);
  expect(await as(hub).get({ id })).toMatchObject({ text, pinned: true, conflicts });
});

test("HTTP and MCP say that it was updated", async () => {
  const { send, mcp } = await (await testApi()).bearer();
  const memory = { text: RED, subject: "ci" };
  await send("POST", `${OPS}/memories`, { ...memory, session: "s" });
  const repeat = await send("POST", `${OPS}/memories`, { ...memory, session: "s", pin: true });
  expect(repeat).toMatchObject({ status: 200, body: { created: false, updated: true } });
  const client = await mcp();
  await client.callTool({ name: "remember", arguments: memory });
  const { content } = await client.callTool({ name: "remember", arguments: { ...memory, pin: true } });
  expect(content[0].text).toMatch(/^Already remembered as \w+, and now updated/);
});

test("a proposal that is repeated with a reason gets it", async () => {
  const agent = as(await opsNode());
  const proposal = { path: "active/risks.md", text: "Fire." };
  const { id } = await agent.statePropose(proposal);
  expect(await agent.statePropose({ ...proposal, reason: "It is hot" })).toMatchObject({ id, created: false });
  await agent.statePropose(proposal);
  expect((await agent.stateList()).proposals).toMatchObject([{ id, reason: "It is hot" }]);
});

describe("a conflict in every field", () => {
  async function conflicted() {
    const { hub, edge, meet } = await pairOf(testNode());
    const { id } = await as(hub).remember({ text: "status: unknown" });
    await meet();
    await as(hub).revise({ id, text: GREEN, ...FIELDS });
    await as(edge, { local: true }).revise({ id, text: RED, tags: ["alarm"] });
    await meet();
    const { version, text, conflicts } = await as(hub).get({ id });
    const versions = { [text]: version, [conflicts[0].text]: conflicts[0].version };
    return { agent: as(hub), id, versions, conflicts };
  }

  test.each([
    [GREEN, { tags: ["ci"], pinned: true, meta: { run: 7 }, expiresAt: expect.any(String) }],
    [RED, { tags: ["alarm"], pinned: false, expiresAt: null }],
  ])("is settled with exactly the version that is kept: %s", async (text, fields) => {
    const { agent, id, versions, conflicts } = await conflicted();
    expect(conflicts[0].fields.tags).toEqual(conflicts[0].text === RED ? ["alarm"] : ["ci"]);
    const input = { id, keep: versions[text], seen: Object.values(versions) };
    expect([await agent.revise(input), await agent.revise(input)]).toMatchObject([
      { created: true },
      { created: false },
    ]);
    expect(await agent.get({ id })).toMatchObject({ text, ...fields, conflicts: [] });
    const other = versions[text === RED ? GREEN : RED];
    expect((await failure(agent.revise({ id, keep: other }))).code).toBe("stale_base");
  });

  test("is not settled by someone who has not seen each side", async () => {
    const { agent, id, versions } = await conflicted();
    for (const choice of [{ keep: versions[RED] }, { text: "status: amber" }])
      expect((await failure(agent.revise({ id, ...choice, seen: [versions[RED]] }))).code).toBe("stale_base");
    expect((await agent.get({ id })).conflicts).toHaveLength(1);
  });
});
