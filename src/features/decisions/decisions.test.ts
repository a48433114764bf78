import { expect, it } from "vitest";
import { as, testNode } from "../../../test/support/nodes.js";
import { offline, opsNode, pairOf, refusal } from "../../../test/support/state.js";

const SLOW = { decision: "The deploy timeout is 20 minutes", rationale: "Cold builds take 14" };
const FAST = { decision: "The deploy timeout is 8 minutes", rationale: "Layers are cached now" };
const OTHER = { decision: "Invoices go out on Mondays", rationale: "Finance asked" };

it("counts labels up, and returns earlier decisions on the same question", async () => {
  const builder = as(testNode());
  const slow = await builder.decide({ ...SLOW, alternatives: "Wait, then retry" });
  expect(slow).toMatchObject({ label: "DEC-001", related: [] });
  expect(await builder.decide(OTHER)).toMatchObject({ label: "DEC-002", related: [] });
  expect(await builder.decide(FAST)).toMatchObject({
    label: "DEC-003",
    related: [{ ...SLOW, id: slow.id, decidedBy: "builder", alternativesConsidered: ["Wait, then retry"] }],
  });
});

it("supersedes by label, and recall then finds the newer one first, with its rationale", async () => {
  const builder = as(testNode());
  const slow = await builder.decide(SLOW);
  const fast = await builder.decide({ ...FAST, supersedes: "dec-1" });
  expect((await builder.decisions()).results).toMatchObject([
    { id: fast.id, supersedes: [slow.id], supersededBy: null },
    { id: slow.id, supersededBy: fast.id, supersededByLabel: "DEC-002" },
  ]);
  const { results } = await builder.recall({ query: "why is the deploy timeout set to 20 minutes?" });
  expect(results.map(({ id }) => id)).toEqual([fast.id, slow.id]);
  expect(results[0].text).toContain(FAST.rationale);
  expect((await builder.decisions({ query: "cached" })).results).toMatchObject([{ id: fast.id }]);
  expect((await builder.decisions({ query: "DEC-001" })).results).toMatchObject([{ id: slow.id }]);
  expect(await refusal(builder.decide({ ...OTHER, supersedes: "DEC-009" }))).toMatchObject({ code: "not_found" });
});

it("keeps both decisions that took one number offline, told apart by a suffix", async () => {
  const { hub, edge, meet } = await pairOf(testNode());
  const ids = [(await offline(hub, "a").decide(SLOW)).id, (await offline(edge, "b").decide(OTHER)).id];
  await meet();
  const { results } = await as(hub).decisions();
  expect(results.map(({ label }) => label.slice(0, 12)).sort()).toEqual(
    ids.map((id) => `DEC-001-${id.slice(0, 4)}`).sort(),
  );
  expect((await as(edge).decisions()).results).toEqual(results);
  expect((await refusal(as(hub).decide({ ...FAST, supersedes: "DEC-001" }))).hint).toContain(results[0].label);
  expect(await as(hub).decide({ ...FAST, supersedes: results[1].label })).toMatchObject({ label: "DEC-002" });
  // An edge that is online catches up first.
  expect(await as(edge).decide({ ...OTHER, decision: "Next" })).toMatchObject({ label: "DEC-003", copies: 2 });
});

it("is for the deciders and the governor", async () => {
  const node = await opsNode();
  expect(await refusal(as(node).decide(SLOW))).toMatchObject({ code: "not_owner", deciders: ["architect"] });
  await offline(node, "architect").decide(SLOW);
  await offline(node, "lead").decide(OTHER);
  expect((await as(node).decisions({ by: "architect" })).results).toMatchObject([SLOW]);
});

it.each([undefined, "k"])("records a retried call once, with the key %s", async (key) => {
  const builder = as(testNode());
  await builder.decide(SLOW);
  const first = await builder.decide({ ...FAST, supersedes: "DEC-001", key });
  await builder.decide(OTHER);
  expect(await builder.decide({ ...FAST, supersedes: "DEC-001", key })).toEqual({ ...first, created: false });
  expect(await builder.decisions()).toMatchObject({ total: 3 });
});

it("does not use a purged decision's number again, and lists in pages", async () => {
  const builder = as(testNode());
  await builder.decide(SLOW);
  await builder.forget({ id: (await builder.decide(FAST)).id, purge: true });
  expect(await builder.decide(OTHER)).toMatchObject({ label: "DEC-003" });
  const { next } = await builder.decisions({ limit: 1 });
  expect(await builder.decisions({ limit: 1, after: next })).toMatchObject({ results: [SLOW], next: null });
});

it("is read by its label as by its id, except by a caller confined to a subject", async () => {
  const node = testNode();
  const { id, label } = await as(node).decide(SLOW);
  expect(await as(node).get({ id: label })).toMatchObject({ id, kind: "decision" });
  expect((await as(node).history({ id: "dec-1" })).versions).toHaveLength(1);
  expect(await refusal(as(node).get({ id: "DEC-002" }))).toMatchObject({ code: "not_found" });
  const confined = { workspace: "ops", scope: { workspaces: null, about: label } };
  expect(await refusal(node.call("get", { id: label }, confined))).toMatchObject({ code: "not_found" });
});
