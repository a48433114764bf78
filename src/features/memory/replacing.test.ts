import { describe, expect, test } from "vitest";
import { as, digests, failure, joined, listen, movableClock, testNode } from "../../../test/support/nodes.js";
import { systemClock } from "../../environment.js";
import { DAY_MS } from "../../limits.js";

const ids = ({ results }) => results.map(({ id }) => id);

async function replaced(more = {}) {
  const clock = movableClock(systemClock);
  const node = testNode({ clock });
  const agent = as(node);
  const old = (await agent.remember({ text: "Dependencies are installed with npm.", at: "2026-01-10" })).id;
  const next = (await agent.remember({ text: "Bun it is.", at: "2026-03-01", replaces: old.slice(0, 8), ...more })).id;
  const found = async (input = {}) => ids(await agent.recall({ query: "dependencies", ...input }));
  return { node, clock, agent, old, next, found };
}

describe("a replaced memory", () => {
  test("brings its replacement in its place, and stays in get and list", async () => {
    const { agent, old, next, found } = await replaced();
    expect(await found()).toEqual([next]);
    expect((await agent.recall({ query: "dependencies" })).match).toBe("strong");
    expect(await agent.get({ id: old })).toMatchObject({ replaces: [], replacedBy: next });
    expect((await agent.list()).results).toMatchObject([{ replaces: [old], replacedBy: null }, { replacedBy: next }]);
    expect((await agent.brief()).memories).toMatchObject([{ id: next }]);
  });

  test("is found for the past", async () => {
    const { old, next, found } = await replaced();
    expect(await found({ past: true })).toEqual([next, old]);
    expect(await found({ until: "2026-02-01" })).toEqual([old]);
    for (const query of [
      "how did we install dependencies before?",
      "how were dependencies installed in January 2026?",
    ]) {
      expect(await found({ query }), query).toEqual([old, next]);
    }
    expect(await found({ query: "what did we use before Bun?" })).toEqual([old, next]);
    expect(await found({ query: "Bun", past: true })).toEqual([next, old]);
    expect((await found({ query: "how were dependencies installed in April 2026?" }))[0]).toBe(next);
    for (const query of [
      "which dependencies must be installed before a build?",
      "dependencies needed before release",
      "dependencies in old repo",
      "dependencies to log back in",
    ]) {
      expect(await found({ query }), query).toEqual([next]);
    }
  });

  test("is current again once its replacement is forgotten or has expired", async () => {
    const { agent, clock, old, next, found } = await replaced({ expires: "1d" });
    await agent.forget({ id: next });
    expect(await found()).toEqual([old]);
    const restored = await agent.restore({ id: next });
    expect(await found()).toEqual([restored.id]);
    clock.move(2 * DAY_MS);
    expect(await found()).toEqual([old]);
    expect((await agent.brief()).memories).toMatchObject([{ id: old }]);
  });

  test("leads to the end of a long chain, which crowds out no other match", async () => {
    const { agent, next, found } = await replaced();
    let last = next;
    for (let n = 0; n < 60; n++) last = (await agent.remember({ text: `Dependencies: ${n}`, replaces: last })).id;
    const other = await agent.remember({
      text: "Licences of all dependencies are checked by the legal team each spring.",
    });
    expect((await found()).sort()).toEqual([last, other.id].sort());
  });

  test("said again is a new memory, and one that replaces its replacement is current", async () => {
    const { agent, old, next, found } = await replaced();
    await agent.revise({ id: old, replaces: next });
    expect(await agent.revise({ id: old, replaces: next })).toMatchObject({ created: false });
    expect(await found({ query: "bun" })).toEqual([old]);
    expect(await found({ until: "2026-04-01" })).toEqual([next]);
    const again = await agent.remember({ text: "Bun it is.", replaces: old });
    expect(again.id).not.toBe(next);
    expect(await found()).toEqual([again.id]);
  });

  test("stays so through a rebuild, and an export and import", async () => {
    const { agent, old, next, found } = await replaced();
    await agent.revise({ id: next, text: "Bun it is, for good." });
    expect(await agent.rebuild()).toMatchObject({ mended: 0 });
    expect(await found()).toEqual([next]);
    const other = as(testNode());
    await other.import({ records: (await agent.export()).records });
    const { changedAt } = await agent.get({ id: next });
    expect(await other.get({ id: next })).toMatchObject({ replaces: [old], changedAt });
    expect((await other.get({ id: next })).meta).toEqual({});
  });
});

test("a lost row of replacements is found by verify, and mended by rebuild", async () => {
  const { node, agent, next, found } = await replaced();
  node.parts.store.db.exec("DELETE FROM replacements");
  expect(await agent.verify()).toMatchObject({ ok: false });
  await agent.rebuild();
  expect(await found()).toEqual([next]);
});

test("only another memory that the caller can see may be replaced", async () => {
  const { node, agent, old } = await replaced();
  const decision = await agent.decide({ decision: "Use Bun", rationale: "Speed" });
  const confined = as(node, { subject: "ann", scope: { workspaces: null, about: "ann" } });
  expect(await failure(agent.remember({ text: "x", replaces: "0123456789ab" }))).toMatchObject({ code: "not_found" });
  expect(await failure(agent.remember({ text: "x", replaces: decision.id }))).toMatchObject({ code: "invalid_input" });
  expect(await failure(agent.revise({ id: old, replaces: old }))).toMatchObject({ code: "invalid_input" });
  expect(await failure(confined.remember({ text: "x", replaces: old }))).toMatchObject({ code: "not_found" });
  expect((await agent.list()).total).toBe(2);
});

test("a write-back replaces too, and the replacement of a pinned memory is pinned", async () => {
  const agent = as(testNode());
  const { id } = await agent.remember({ text: "Never deploy on Fridays.", pin: true });
  await agent.writeBack({ memories: [{ text: "Deploy on any day.", replaces: [id] }] });
  expect((await agent.brief()).pinned).toMatchObject([{ text: "Deploy on any day." }]);
});

test("a revision inherits the pin too, and a retry does not mind that the pin has gone", async () => {
  const agent = as(testNode());
  const old = await agent.remember({ text: "Port is 80.", pin: true });
  const write = { text: "Port is 81.", replaces: old.id, key: "k" };
  const next = await agent.remember(write);
  const last = await agent.remember({ text: "Port is 82." });
  await agent.revise({ id: last.id, replaces: next.id });
  expect((await agent.brief()).pinned).toMatchObject([{ id: last.id }]);
  await agent.revise({ id: old.id, pin: false });
  expect(await agent.remember(write)).toMatchObject({ id: next.id, created: false });
});

test("a circle, two replacements of one memory, and an edit beside a replacement resolve alike on every node", async () => {
  const hub = testNode();
  await listen(hub);
  const edge = await joined(hub, "edge");
  const [here, there] = [as(hub, { local: true }), as(edge, { local: true })];
  const texts = ["Indent with tabs.", "Indent by spaces.", "The queue is Redis.", "Logs go to disk.", "Ship them off."];
  const [tabs, spaces, queue, logs, ship] = await Promise.all(
    texts.map(async (text, day) => (await here.remember({ text, at: `2026-01-0${day + 1}` })).id),
  );
  await as(edge).sync();
  await here.revise({ id: tabs, replaces: spaces });
  await there.revise({ id: spaces, replaces: tabs });
  const kafka = await here.remember({ text: "Kafka, then.", at: "2026-02-01", replaces: queue });
  const nats = await there.remember({ text: "NATS, then.", at: "2026-02-02", replaces: queue });
  await here.revise({ id: ship, replaces: logs });
  await there.revise({ id: ship, text: "Ship them to Loki." });
  await as(edge).sync();
  for (const agent of [here, there]) {
    expect(ids(await agent.recall({ query: "indent" }))).toEqual([spaces]);
    expect(ids(await agent.recall({ query: "Redis" }))).toEqual([nats.id, kafka.id]);
    expect((await agent.get({ id: queue })).replacedBy).toBe(nats.id);
    expect(ids(await agent.recall({ query: "disk" }))).toEqual([ship]);
  }
  expect(await digests(edge)).toEqual(await digests(hub));
});

describe("a revised memory", () => {
  test("keeps its time, and ranks by when its text last changed", async () => {
    const agent = as(testNode());
    const first = await agent.remember({ text: "The API listens on port 80.", at: "2026-01-10" });
    const second = await agent.remember({ text: "The API listens on port 81.", at: "2026-02-10" });
    await agent.revise({ id: first.id, pin: false, tags: ["api"] });
    expect(await agent.get({ id: first.id })).toMatchObject({ changedAt: "2026-01-10T00:00:00.000Z" });
    await agent.revise({ id: first.id, text: "The API listens on port 82." });
    const { results } = await agent.recall({ query: "API port" });
    expect(results).toMatchObject([
      { id: first.id, at: "2026-01-10T00:00:00.000Z" },
      { id: second.id, newer: first.id },
    ]);
    expect((await agent.brief()).memories).toMatchObject([{ id: first.id, changedAt: results[0].changedAt }, {}]);
  });

  test("can change its subject, and does not show the new one's callers what it said before", async () => {
    const node = testNode();
    const { id } = await as(node).remember({ text: "Ann is allergic to nuts.", subject: "ann" });
    await as(node).revise({ id, text: "Bob is allergic to nuts.", newSubject: "bob" });
    const about = (subject) => as(node, { subject, scope: { workspaces: null, about: subject } });
    expect(ids(await about("ann").list())).toEqual([]);
    expect((await about("bob").history({ id })).versions.map(({ text }) => text)).toEqual([
      null,
      "Bob is allergic to nuts.",
    ]);
    expect(await failure(about("bob").revise({ id, newSubject: "ann" }))).toMatchObject({ code: "forbidden" });
  });
});
