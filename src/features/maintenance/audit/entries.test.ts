import { expect, test } from "vitest";
import { as, joined, listen, testNode } from "../../../../test/support/nodes.js";

test("the audit names who did what on which node, and keeps the names after a purge", async () => {
  const hub = testNode();
  await listen(hub);
  const edge = await joined(hub, "laptop");
  const { id } = await as(edge).remember({ text: "one" });
  await as(edge, { agent: "reviewer", session: "run-2" }).revise({ id, text: "two" });
  await as(hub, { workspace: "other" }).remember({ text: "three", subject: "billing" });

  expect((await as(hub).audit()).entries).toMatchObject([
    { workspace: "other", about: "billing" },
    {
      workspace: "ops",
      agent: "reviewer",
      session: "run-2",
      node: "laptop",
      action: "put",
      kind: "memory",
      id,
      about: "staging",
    },
    { agent: "builder", id },
    { workspace: null, kind: "grant", about: "laptop" },
    { workspace: null, kind: "grant" },
  ]);
  const count = async (filter) => (await as(hub).audit(filter)).entries.length;
  const filters = [
    { by: "Reviewer" },
    { workspace: "ops" },
    { about: "billing" },
    { id: id.slice(0, 8) },
    { until: "2001-01-01" },
  ];
  expect(await Promise.all(filters.map(count))).toEqual([1, 2, 1, 2, 0]);

  await as(hub).forget({ id, purge: true });
  expect((await as(hub).audit({ id })).entries).toMatchObject([
    { action: "purge", about: null },
    { agent: "reviewer", about: null },
    { agent: "builder", about: null },
  ]);
});

test("pages meet exactly, inside a frame too", async () => {
  const node = testNode();
  for (let n = 0; n < 5; n++) await as(node).remember({ text: `fact ${n}` });
  await as(node).forgetAbout({ about: "staging" });
  const paged = [];
  for (let after: number | null | undefined; after !== null; ) {
    const { entries, next } = await as(node).audit({ limit: 3, after });
    paged.push(...entries);
    after = next;
  }
  expect(paged).toHaveLength(10);
  expect(paged).toEqual((await as(node).audit()).entries);
});
