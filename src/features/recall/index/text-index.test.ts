import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { as, testNode } from "../../../../test/support/nodes.js";

const SECRET = "Quokkaville zqxjkvbw 机密文件";

function holdsSecret({ parts: { home } }) {
  const files = readdirSync(home.dir).filter((name) => name.startsWith("fleetmem.db"));
  // The index stores a term less the start that it shares with the one before, so look for the ends.
  return files.some((name) =>
    ["okkavill", "xjkvbw", "密文"].some((end) => readFileSync(join(home.dir, name)).includes(end)),
  );
}

test.each([
  ["alone", 0, false],
  ["among many", 3000, false],
  ["long after it was forgotten", 3000, true],
])("a purge leaves no word of a memory in the file: %s", async (_, others, isForgottenFirst) => {
  const node = testNode();
  const agent = as(node);
  const fill = async (from) => {
    for (let start = from; start < from + others / 2; start += 100) {
      const records = Array.from({ length: 100 }, (_, n) => ({
        text: `Entry ${start + n} of ledger q${(start + n) * 7919}`,
      }));
      await agent.import({ records });
    }
  };
  await fill(0);
  const { id } = await agent.remember({ text: SECRET });
  await agent.revise({ id, text: `${SECRET} again` });
  if (isForgottenFirst) await agent.forget({ id });
  await fill(10_000);
  expect(holdsSecret(node)).toBe(true);
  await agent.forget({ id, purge: true });
  expect(holdsSecret(node)).toBe(false);
  node.parts.store.db.exec("INSERT INTO text_index (text_index) VALUES ('integrity-check')");
  expect((await agent.recall({ query: "ledger" })).results).toHaveLength(others && 10);
});

test("recall answers alike whether rows wait, have entered FTS5, or some of each", async () => {
  const node = testNode();
  const agent = as(node);
  const waiting = () => node.parts.store.db.prepare("SELECT count(*) FROM text_waiting").pluck().get();
  const ids = [];
  const counts = [];
  for (let n = 0; n < 150; n++) {
    const text = `Runner ${n % 7} builds image${n % 11} for ${"the region ".repeat(n % 4)}部署 c++ job_${n}`;
    ids.push((await agent.remember({ text })).id);
    counts.push(waiting());
  }
  expect(counts.some((count, n) => count < counts[n - 1])).toBe(true);
  await agent.revise({ id: ids[0], text: "The oldest runner now compiles kernels in the region" });
  await agent.revise({ id: ids[149], text: "The newest runner sleeps" });
  await agent.forget({ id: ids[148] });
  expect(waiting()).toBeGreaterThan(0);

  const queries = ["runner region", "kernals", "ekrnels", "job_149", "job_148", "部署 c++", "the", "image3 builds"];
  const answers = () =>
    Promise.all(queries.map(async (query) => (await agent.recall({ query, limit: 200, explain: true })).results));
  const before = await answers();
  expect([before[1][0].id, before[2][0].id]).toEqual([ids[0], ids[0]]);
  expect((await agent.verify()).problems).toEqual([]);
  await as(node, { workspace: "elsewhere" }).remember({
    text:
      "filler ".repeat(10) +
      ids
        .join(" ")
        .repeat(2)
        .replaceAll(/(\w{8})/g, "$1 "),
  });
  expect(waiting()).toBe(0);
  expect(await answers()).toEqual(before);
});

test("merging keeps up with inserts, so that a query looks in few segments", async () => {
  const node = testNode();
  const segments = node.parts.store.db.prepare("SELECT count(DISTINCT segid) FROM text_index_idx").pluck();
  for (let batch = 0; batch < 30; batch++) {
    await as(node).import({
      records: Array.from({ length: 80 }, (_, n) => ({
        text: `Ledger ${batch} has entry q${batch}x${n} of the many that it was given`,
      })),
    });
    expect(segments.get()).toBeLessThanOrEqual(10);
  }
  expect(segments.get()).toBeGreaterThan(0);
});
