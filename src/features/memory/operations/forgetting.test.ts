import { expect, test } from "vitest";
import { wordsIn } from "../../../../test/support/disk.js";
import { as, joined, listen, movableClock, testNode } from "../../../../test/support/nodes.js";
import { offline, opsNode, pairOf, refusal, rewrite } from "../../../../test/support/state.js";
import { systemClock } from "../../../environment.js";
import { DAY_MS, LIMITS } from "../../../limits.js";
import { openPinned } from "../../../store/snapshots.js";

const texts = async (node) => (await as(node).list()).results.map(({ text }) => text).sort();

test("a purge erases every version from the files, and nothing brings it back", async () => {
  const node = testNode();
  const { id } = await as(node).remember({ text: "The code word is quokkafloss.", tags: ["wombatgravy"] });
  await as(node).revise({ id, text: "The code word is numbatsprig." });
  await as(node).remember({ text: "Keep this." });
  const { file } = await as(node).snapshotCreate();
  const words = ["quokkaflos", "wombatgrav", "numbatsprig"];
  expect(wordsIn(node.parts.home.dir, words)).toEqual(words);

  const first = await as(node).forget({ id, purge: true });
  expect(first).toMatchObject({ id, created: true, purgePending: false });
  expect(wordsIn(node.parts.home.dir, words)).toEqual([]);
  expect(await as(node).forget({ id, purge: true })).toMatchObject({ version: first.version, created: false });
  await expect(as(node).restore({ id })).rejects.toThrow("was purged");
  expect(await as(node).snapshotRestore({ file })).toMatchObject({ frames: 0, bodies: 0, damaged: 0 });
  expect(await texts(node)).toEqual(["Keep this."]);
});

test("a purge stays pending while a reader holds the old pages", async () => {
  const node = testNode();
  const { id } = await as(node).remember({ text: "The code word is quokkafloss." });
  const reader = openPinned(node.parts.store.file);
  expect(await as(node).forget({ id, purge: true })).toMatchObject({ purgePending: true });
  expect(await as(node).status()).toMatchObject({ purges: { pending: 1 } });
  reader.close();
  await as(node).sync();
  expect(await as(node).status()).toMatchObject({ purges: { pending: 0 } });
  expect(wordsIn(node.parts.home.dir, ["quokkaflos"])).toEqual([]);
});

test("only the author or an admin can purge", async () => {
  const hub = testNode();
  await listen(hub);
  const edge = await joined(hub, "edge");
  const { id } = await as(edge).remember({ text: "Written by the builder." });
  const refused = { code: "forbidden" };
  await expect(as(edge, { agent: "other" }).forget({ id, purge: true })).rejects.toMatchObject(refused);
  await expect(as(edge, { agent: "other" }).forgetAbout({ about: "staging", purge: true })).rejects.toMatchObject(
    refused,
  );
  const token = { agent: "other", scope: { workspaces: null } };
  await expect(as(hub, token).forget({ id, purge: true })).rejects.toMatchObject(refused);
  expect(await as(hub, { agent: "other" }).forget({ id, purge: true })).toMatchObject({ created: true });
});

test("a decision is purged by its label, except by a caller confined to a subject", async () => {
  const node = testNode();
  const { id, label } = await as(node).decide({ decision: "Use quokkafloss", rationale: "It is cheap" });
  const confined = as(node, { scope: { workspaces: null, about: label } });
  expect(await refusal(confined.forget({ id: label, purge: true }))).toMatchObject({ code: "not_found" });
  expect(await as(node).forget({ id: label, purge: true })).toMatchObject({ id, created: true });
  expect(wordsIn(node.parts.home.dir, ["quokkaflos"])).toEqual([]);
});

test("the owner that one side of a conflict names cannot purge the document", async () => {
  const { hub, edge, meet } = await pairOf(await opsNode());
  const { id } = await rewrite(hub, "pm", "active/now.md", "From the hub.");
  await rewrite(edge, "pm", "active/now.md", "From the edge.", { owner: "usurper" });
  await meet();
  expect(await refusal(offline(edge, "usurper").forget({ id, purge: true }))).toMatchObject({ code: "forbidden" });
  expect(await offline(edge, "pm").forget({ id, purge: true })).toMatchObject({ created: true });
});

test("purging a document erases its proposals, also once its own text is collected", async () => {
  const clock = movableClock(systemClock);
  const node = testNode({ clock });
  const { id } = await as(node).stateWrite({ path: "a.md", text: "quokkafloss" });
  await offline(node, "other").statePropose({ path: "a.md", text: "quokkafloss, and more" });
  await as(node).stateDelete({ path: "a.md" });
  clock.move(31 * DAY_MS);
  expect(await as(node).gc({ force: true })).toMatchObject({ erased: 1 });
  await as(node).forget({ id, purge: true });
  expect(wordsIn(node.parts.home.dir, ["quokkaflos"])).toEqual([]);
});

test("forgetting a subject spans frames, and a repeated key leaves later memories alone", async () => {
  const node = testNode();
  const count = LIMITS.forgetsPerFrame + 5;
  await Promise.all(Array.from({ length: count }, (_, n) => as(node).remember({ text: `fact ${n}`, subject: "ana" })));
  await as(node).remember({ text: "about another", subject: "bo" });
  expect((await as(node).forgetAbout({ about: "ana", dryRun: true })).ids).toHaveLength(count);

  const { ids } = await as(node).forgetAbout({ about: "ana", key: "k" });
  expect(ids).toHaveLength(count);
  await as(node).remember({ text: "later", subject: "ana" });
  expect(await as(node).forgetAbout({ about: "ana", key: "k" })).toMatchObject({ ids });
  await expect(as(node).forgetAbout({ about: "bo", key: "k" })).rejects.toMatchObject({ code: "key_reused" });
  expect(await texts(node)).toEqual(["about another", "later"]);
  const confined = as(node, { scope: { workspaces: null, about: "ana" } });
  await expect(confined.forgetAbout({ about: "bo" })).rejects.toMatchObject({ code: "forbidden" });
});

test("purging a subject reaches its expired, forgotten and collected memories", async () => {
  const clock = movableClock(systemClock);
  const node = testNode({ clock });
  const write = async (text, more = {}) => (await as(node).remember({ text, subject: "anastasiaq", ...more })).id;
  const ids = [
    await write("collectedword"),
    await write("forgottenword"),
    await write("expiredword", { expires: "1s" }),
  ];
  ids.push(await write("livingword"));
  await as(node).remember({ text: "Keep this." });
  await as(node).forget({ id: ids[0] });
  clock.move(31 * DAY_MS);
  await as(node).forget({ id: ids[1] });
  expect(await as(node).gc({ force: true })).toMatchObject({ erased: 1 });

  expect((await as(node).forgetAbout({ about: "anastasiaq", purge: true })).ids.sort()).toEqual(ids.sort());
  const words = ["collectedword", "forgottenword", "expiredword", "livingword", "anastasiaq"];
  expect(wordsIn(node.parts.home.dir, words)).toEqual([]);
  expect(await as(node).forgetAbout({ about: "anastasiaq", purge: true })).toMatchObject({ ids: [] });
  expect(await texts(node)).toEqual(["Keep this."]);
});
