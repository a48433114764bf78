import { expect, test } from "vitest";
import { as, digests, failure, joined, listen, testNode } from "../../../test/support/nodes.js";

const shown = async (handle) =>
  (await handle.list({})).results
    .map(({ text, agent, session, replacedBy }) => [text, agent, session, replacedBy !== null])
    .sort();

async function undo(node, steps) {
  for (const { workspace, ...input } of steps) await as(node, { agent: "operator", workspace }).curate(input);
}

test.each([[[0]], [[1]], [[0, 1]], [[1, 0, 2]]])(
  "restoring %j of a chain leaves it as it was, together or one by one",
  async (places) => {
    const node = testNode();
    const [builder, operator] = [as(node), as(node, { agent: "operator", session: "page" })];
    let ids = [];
    for (const text of ["One", "Two", "Three"])
      ids.push((await builder.remember({ text, replaces: ids.slice(-1) })).id);
    const before = await shown(builder);
    await undo(node, (await operator.curate({ action: "forget", ids: places.map((place) => ids[place]) })).undo);
    expect(await shown(builder)).toEqual(before);

    const { results } = await builder.list({});
    ids = places.map((place) => results.find(({ text }) => text === ["One", "Two", "Three"][place]).id);
    for (const id of ids) await operator.forget({ id });
    for (const id of ids) await operator.restore({ id });
    expect(await shown(builder)).toEqual(before);
    expect([(await operator.forgotten({})).results, (await operator.verify({})).ok]).toEqual([[], true]);
  },
);

test("a restored memory gives its author only that author's own words", async () => {
  const node = testNode();
  const other = as(node, { agent: "other" });
  const { id } = await as(node).remember({ text: "Mine." });
  await other.revise({ id, text: "Not the author's." });
  await other.forget({ id });
  const restored = await other.restore({ id });
  expect(await other.get({ id: restored.id })).toMatchObject({ agent: "builder", updatedBy: "other", conflicts: [] });
  const { versions } = await other.history({ id: restored.id });
  expect(versions.map(({ agent, text }) => [agent, text])).toEqual([
    ["builder", "Mine."],
    ["other", "Not the author's."],
  ]);
});

test("nodes that restore at once agree, also one that may not write as the author", async () => {
  const hub = testNode();
  await listen(hub);
  const { id } = await as(hub).remember({ text: "Kept." });
  await as(hub).forget({ id });
  const edge = await joined(hub, "edge", { agents: ["guest"] });
  const restored = await as(edge, { agent: "guest", local: true }).restore({ id });
  await as(hub, { agent: "operator" }).restore({ id });
  await as(edge).sync({});
  expect((await as(hub).list({})).results).toMatchObject([{ id: restored.id, conflicts: [] }]);
  expect(await digests(edge)).toEqual(await digests(hub));
});

test("a tag leaves a conflict standing, and a move leaves that memory where it is", async () => {
  const hub = testNode();
  await listen(hub);
  const { id } = await as(hub).remember({ text: "First" });
  const edge = await joined(hub, "edge");
  await as(edge, { local: true }).revise({ id, text: "Left" });
  await as(hub).revise({ id, text: "Right" });
  await as(edge).sync({});
  await as(hub).curate({ action: "tag", to: "seen", ids: [id] });
  expect(await as(hub).curate({ action: "move", to: "attic", ids: [id] })).toEqual({ changed: 0, undo: [] });
  expect(await as(hub).get({ id })).toMatchObject({ tags: ["seen"], conflicts: [{}] });
});

test("the largest memories move, and a wrong id changes nothing", async () => {
  const builder = as(testNode());
  const ids = [];
  for (let n = 0; n < 70; n++) ids.push((await builder.remember({ text: `${n}${"\n".repeat(65_000)}` })).id);
  expect(await failure(builder.curate({ action: "forget", ids: [...ids, "f".repeat(32)] }))).toMatchObject({
    code: "not_found",
  });
  expect((await builder.curate({ action: "move", to: "Attic", ids })).changed).toBe(70);
  expect((await builder.workspaceList({})).results).toMatchObject([{ name: "attic", memories: 70 }, { memories: 0 }]);
});

test("a search takes every letter case, and counts no mere neighbour", async () => {
  const builder = as(testNode());
  for (const subject of ["Staging", "staging", "other"]) {
    await builder.remember({ text: `The widget of ${subject}.`, subject, tags: [subject] });
    await builder.remember({ text: "Said next.", subject });
  }
  expect((await builder.search({ about: "STAGING" })).total).toBe(4);
  expect((await builder.search({ tag: ["STAGING"], ids: true })).ids).toHaveLength(2);
  expect((await builder.search({ about: "nobody" })).total).toBe(0);
  expect(await builder.search({ query: "widget", limit: 2 })).toMatchObject({ total: 3, next: "2" });
});

test("a search of decisions pages to its end", async () => {
  const builder = as(testNode());
  for (let n = 0; n < 45; n++) await builder.decide({ decision: `Use queue ${n}`, rationale: "Idle." });
  const first = await builder.decisions({ query: "queue", limit: 30 });
  const second = await builder.decisions({ query: "queue", limit: 30, after: first.next });
  expect([first.total, new Set([...first.results, ...second.results].map(({ id }) => id)).size, second.next]).toEqual([
    45,
    45,
    null,
  ]);
});

test("a marker is cleared only as it was listed, and a closed task has none", async () => {
  const builder = as(testNode());
  const { id } = await builder.remember({ text: "PENDING REPLY to A" });
  const task = await builder.taskAdd({ title: "PENDING REPLY to B" });
  await builder.revise({ id, text: "PENDING REPLY to C" });
  const stale = builder.markerClear({ kind: "memory", source: id, line: 1, text: "PENDING REPLY to A" });
  expect(await failure(stale)).toMatchObject({ code: "stale_base" });
  expect((await builder.openLoops({})).totals.markers).toBe(2);
  await builder.taskCancel({ id: task.id });
  expect((await builder.openLoops({})).markers).toMatchObject([{ source: id }]);
});
