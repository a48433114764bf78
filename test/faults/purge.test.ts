import { expect, test } from "vitest";
import { wordsIn } from "../support/disk.js";
import { as, digests, joined, listen, testNode } from "../support/nodes.js";
import { testHome } from "../support/processes.js";
import { fill, wordOf } from "./filled.js";

const COUNT = 900;

test("after a purge, no file in any node's home holds a word of the text", async () => {
  const hub = testNode();
  await listen(hub);
  const [writer, reader] = [await joined(hub, "writer"), await joined(hub, "reader")];
  const ids = await fill(writer, COUNT);
  const numbers = [...ids.keys()].filter((n) => n % 3 === 0);
  const offline = as(writer, { local: true });
  await Promise.all(numbers.slice(0, 60).map((n) => offline.revise({ id: ids[n], text: wordOf("revised", n) })));
  await Promise.all(numbers.slice(40, 80).map((n) => offline.forget({ id: ids[n] })));
  await as(writer).stateWrite({ path: "plan.md", text: wordOf("document", 1) });
  await as(writer, { agent: "other" }).statePropose({ path: "plan.md", text: wordOf("proposal", 1) });
  const decision = await as(writer).decide({ decision: wordOf("decision", 1), rationale: wordOf("rationale", 1) });
  for (const node of [writer, reader, hub]) {
    await as(node).sync();
    await as(node).snapshotCreate();
  }
  const [document] = (await as(writer).list({ kind: "document" })).results;
  const words = [
    ...numbers.flatMap((n) => [wordOf("text", n), wordOf("tag", n)]),
    ...numbers.slice(0, 60).map((n) => wordOf("revised", n)),
    ...["document", "proposal", "decision", "rationale"].map((kind) => wordOf(kind, 1)),
    wordOf("subject", 0),
  ];
  const dirs = [hub, writer, reader].map((node) => node.parts.home.dir);
  await reader.close();
  // A word may straddle two pages, so not quite all can be seen.
  for (const dir of dirs) expect(wordsIn(dir, words).length).toBeGreaterThan(words.length * 0.95);

  hub.startWorker();
  for (const { id } of [document, decision]) await as(writer).forget({ id, purge: true });
  const purged = await testHome({}, dirs[1]).json("forget", "--about", wordOf("subject", 0), "--purge");
  expect(purged.ids).toHaveLength(numbers.length);
  await as(writer).sync();
  // The reader hears of it only through the exchange that a one-shot read makes.
  const heard = () => testHome({}, dirs[2]).json("list", "--limit", "1");
  await expect.poll(async () => (await heard()).total, { timeout: 90_000 }).toBe(COUNT - numbers.length);
  await expect.poll(async () => (await as(hub).status()).purges.pending, { timeout: 90_000 }).toBe(0);

  for (const dir of dirs) expect(wordsIn(dir, words)).toEqual([]);
  expect(await digests(hub)).toEqual(await digests(writer));
  expect(await as(hub).verify()).toMatchObject({ ok: true });
  const [{ file }] = (await as(hub).snapshotList()).results;
  expect(await as(hub).snapshotRestore({ file })).toMatchObject({ frames: 0, bodies: 0, damaged: 0 });
}, 240_000);
