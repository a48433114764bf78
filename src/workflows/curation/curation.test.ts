import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { as, BUILDER, digests, failure, joined, listen, tempDir, testNode } from "../../../test/support/nodes.js";
import { open } from "../../index.js";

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

test("a tag leaves a conflict standing, and a move or a forget leaves that memory where it is", async () => {
  const hub = testNode();
  await listen(hub);
  const { id } = await as(hub).remember({ text: "First" });
  const edge = await joined(hub, "edge");
  await as(edge, { local: true }).revise({ id, text: "Left" });
  await as(hub).revise({ id, text: "Right" });
  await as(edge).sync({});
  await as(hub).curate({ action: "tag", to: "seen", ids: [id] });
  expect(await as(hub).curate({ action: "move", to: "attic", ids: [id] })).toEqual({ changed: 0, undo: [] });
  expect((await as(hub).curate({ action: "forget", ids: [id] })).changed).toBe(0);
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

test("a move takes a fact's whole chain, and its undo leaves what has been changed since", async () => {
  const node = testNode();
  const [here, there] = [as(node), as(node, { workspace: "attic" })];
  const old = await here.remember({ text: "Port 5432" });
  const ids = [
    (await here.remember({ text: "Port 6543", replaces: [old.id] })).id,
    (await here.remember({ text: "At 2am" })).id,
  ];
  const before = await shown(here);
  const moved = await here.curate({ action: "move", to: "attic", ids });
  expect([await shown(here), await shown(there)]).toEqual([[], before]);
  await there.revise({ id: (await there.search({ query: "2am" })).results[0].id, text: "At 4am" });
  await undo(node, moved.undo);
  expect([await shown(here), (await shown(there)).map(([text]) => text)]).toEqual([before.slice(1), ["At 4am"]]);
});

test("a tag is removed in any letter case, and comes back as it was", async () => {
  const node = testNode();
  const ids = [];
  for (const tag of ["Prod", "prod"]) ids.push((await as(node).remember({ text: tag, tags: [tag] })).id);
  const { changed, undo: steps } = await as(node).curate({ action: "untag", to: "PROD", ids });
  await undo(node, steps);
  expect([changed, (await as(node).list({})).results.map(({ tags }) => tags)]).toEqual([2, [["prod"], ["Prod"]]]);
});

test("a decision whose marker is cleared keeps its author and its place", async () => {
  const node = testNode();
  const { label } = await as(node).decide({ decision: "Use Postgres.", rationale: "PENDING REPLY from ops" });
  await as(node).decide({ decision: "Use MySQL.", rationale: "Later." });
  const operator = as(node, { agent: "operator" });
  const [{ line, text }] = (await operator.openLoops({})).markers;
  await operator.markerClear({ kind: "decision", source: label, line, text });
  expect((await operator.decisions({})).results.filter(({ supersededBy }) => !supersededBy)).toMatchObject([
    { decision: "Use MySQL." },
    { decision: "Use Postgres.", decidedBy: "builder" },
  ]);
});

test("a sync goes on following a memory that was forgotten and restored", async () => {
  const [home, folder] = [tempDir(), tempDir()];
  const node = await open({ home, worker: false });
  onTestFinished(node.close);
  const [importer, operator] = [node.as(BUILDER), node.as({ ...BUILDER, agent: "operator" })];
  const sync = (text) => {
    writeFileSync(join(folder, "notes.md"), text);
    return importer.importFile(folder, { sync: true });
  };
  await sync("- Alpha runs on port 1.\n- Beta is the staging host.\n");
  const [step] = (await operator.curate({ action: "forget", ids: (await operator.search({ ids: true })).ids })).undo;
  await operator.curate({ action: step.action, ids: step.ids });
  await sync("- Alpha runs on port 9.\n");
  expect((await importer.list({})).results.map(({ text }) => text)).toEqual(["Alpha runs on port 9."]);
});
