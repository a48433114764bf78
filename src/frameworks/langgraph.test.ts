import { Annotation, InMemoryStore, START, StateGraph } from "@langchain/langgraph";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { tempDir } from "../../test/support/nodes.js";
import { open } from "../index.js";
import { FleetmemStore } from "./langgraph.js";

async function opened() {
  const node = await open({ home: tempDir(), worker: false });
  onTestFinished(() => node.close());
  const memory = node.as({ agent: "graph", workspace: "app", session: "run-1" });
  return { memory, store: new FleetmemStore(memory) };
}

const keysOf = (items) => items.map(({ key }) => key);

test("a graph recalls in one run what it stored in another, and other agents find it", async () => {
  const { memory, store } = await opened();
  const graph = new StateGraph(Annotation.Root({ said: Annotation(), known: Annotation() }))
    .addNode("chat", async ({ said }, config) => {
      const found = await config.store.search(["users", "dana"], { query: said, limit: 1 });
      await config.store.put(["users", "dana"], said.slice(0, 6), { note: said });
      return { known: found.map(({ value }) => value.note) };
    })
    .addEdge(START, "chat")
    .compile({ store });
  await graph.invoke({ said: "My bike is red." });
  await graph.invoke({ said: "I am allergic to peanuts." });
  expect((await graph.invoke({ said: "Any peanuts in this?" })).known).toEqual(["I am allergic to peanuts."]);
  const { results } = await memory.as({ agent: "other" }).recall({ query: "bike" });
  expect(results).toMatchObject([{ subject: "langgraph:users.dana", text: expect.stringContaining("is red") }]);
});

test("it answers as InMemoryStore does, on random operations", async () => {
  const { memory } = await opened();
  const label = fc.constantFrom("user1", "user10", "user", "A, b", " é");
  const namespace = fc.array(label, { minLength: 1, maxLength: 2 });
  const prefix = fc.array(label, { maxLength: 1 });
  const key = fc.constantFrom("k", "K", "a.b", "");
  const n = fc.nat(3);
  const comparison = fc.dictionary(fc.constantFrom("$eq", "$ne", "$gt", "$gte", "$lt", "$lte"), n, { maxKeys: 2 });
  const membership = fc.dictionary(fc.constantFrom("$in", "$nin"), fc.array(n, { maxLength: 2 }));
  const filter = fc.option(fc.record({ n: fc.oneof(n, comparison, membership) }), { nil: undefined });
  const page = { limit: fc.integer({ min: 1, max: 5 }), offset: fc.nat(1) };
  const condition = fc.record({
    matchType: fc.constantFrom("prefix", "suffix"),
    path: fc.array(fc.oneof(label, fc.constant("*")), { minLength: 1, maxLength: 2 }),
  });
  const operation = fc.oneof(
    { weight: 2, arbitrary: fc.record({ namespace, key, value: fc.record({ n }, { requiredKeys: [] }) }) },
    fc.record({ namespace, key }),
    fc.record({ namespacePrefix: prefix, filter, ...page }),
    fc.record({ matchConditions: fc.array(condition, { maxLength: 1 }), maxDepth: fc.constantFrom(1, 2), ...page }),
  );
  const timeless = (results) =>
    JSON.stringify(results, (name, value) =>
      value?.createdAt ? [value.namespace, value.key, value.value] : name === "score" ? undefined : value,
    );
  let run = 0;
  const property = fc.asyncProperty(fc.array(operation, { minLength: 30, maxLength: 40 }), async (operations) => {
    const [ours, theirs] = [new FleetmemStore(memory.as({ workspace: `w${run++}` })), new InMemoryStore()];
    for (const one of operations) expect(timeless(await ours.batch([one]))).toBe(timeless(await theirs.batch([one])));
  });
  await fc.assert(property, { seed: 6, numRuns: 15, endOnFailure: true });
});

test("an item can be deleted and put again, and racing writers leave one item", async () => {
  const { memory, store } = await opened();
  await Promise.all([1, 2, 3].map((n) => store.put(["a"], "k", { n })));
  expect(await store.search(["a"])).toHaveLength(1);
  await store.put(["a"], "k", { n: 4 });
  expect((await memory.list()).total).toBe(1);
  await store.delete(["a"], "k");
  expect([await store.get(["a"], "k"), await store.listNamespaces()]).toEqual([null, []]);
  await store.put(["a"], "k", { n: 4 });
  expect((await store.get(["a"], "k")).value).toEqual({ n: 4 });
});

test("a query ranks indexed fields, keeps to its filter and prefix, and is followed by the rest", async () => {
  const { store } = await opened();
  await store.put(["user1"], "hidden", { title: "tea", body: "pizza", at: "2026-01-02" }, ["title"]);
  await store.put(["user1"], "shown", { body: "pizza", at: "2026-03-04" });
  await store.put(["user10"], "other", { body: "pizza" });
  const found = await store.search(["user1"], { query: "pizza" });
  expect(found.map(({ key, score }) => [key, score > 0])).toEqual([
    ["shown", true],
    ["hidden", false],
  ]);
  expect(keysOf(await store.search([], { query: "pizza", filter: { at: { $lt: "2026-02-01" } } }))).toEqual(["hidden"]);
  await expect(store.search([], { filter: { at: { $regex: "x" } } })).rejects.toThrow(/not a filter operator/);
});
