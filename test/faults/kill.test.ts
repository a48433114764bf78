import { cpSync, watch } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { wordsIn } from "../support/disk.js";
import { as, digests, joined, listen, testNode } from "../support/nodes.js";
import { tempDir, testHome } from "../support/processes.js";
import { fill, seeded, wordOf } from "./filled.js";

// test/cli/durability.test.ts does the same during writes.

const SEED = Number(process.env.SEED ?? 20_260_301);
const COUNT = 300;

/** Sends SIGKILL after a random number of changes to the home's files, twice over, and checks the home each time. */
async function killMidway(dir: string, ...args: string[]) {
  const random = seeded(SEED + args.join().length);
  let kills = 0;
  for (const most of [12, 60]) {
    const started = testHome({}, dir).start(args);
    let changes = 4 + random(most);
    const watcher = watch(dir, () => --changes === 0 && started.child.kill("SIGKILL"));
    kills += Number((await started.exited.finally(() => watcher.close())).signal === "SIGKILL");
    // A copy is checked, since opening the home itself would finish some of the work.
    const copy = tempDir();
    cpSync(dir, copy, { recursive: true });
    expect(await as(testNode({ home: copy })).verify(), `seed ${SEED}`).toMatchObject({ problems: [] });
  }
  expect(kills).toBeGreaterThan(0);
  return testNode({ home: dir });
}

test("during a sync: the next one converges", async () => {
  const hub = testNode();
  await listen(hub);
  const edge = await joined(hub, "edge");
  await Promise.all([fill(hub, COUNT), fill(edge, COUNT / 3)]);
  await edge.close();
  const reopened = await killMidway(edge.parts.home.dir, "sync");
  await as(reopened).sync();
  expect(await digests(reopened)).toEqual(await digests(hub));
  expect((await as(hub).list()).total).toBe(COUNT + COUNT / 3);
});

test("during a collection: nothing is erased that no snapshot holds", async () => {
  const node = testNode();
  const ids = await fill(node, COUNT);
  await as(node).forgetAbout({ about: wordOf("subject", 0) });
  await as(node).configSet({ key: "retention", value: "1s" });
  await expect.poll(async () => (await as(node).gc({ dryRun: true })).expired).toBe(COUNT / 3);
  await node.close();
  const reopened = as(await killMidway(node.parts.home.dir, "gc"));
  await reopened.gc();
  expect((await reopened.history({ id: ids[0] })).versions[0].text).toBeNull();
  let bodies = 0;
  for (const { file } of (await reopened.snapshotList()).results)
    bodies += (await reopened.snapshotRestore({ file })).bodies;
  expect(bodies).toBe(COUNT / 3);
});

test("during a restore: running it again finishes it", async () => {
  const old = testNode();
  await fill(old, COUNT);
  const { file } = await as(old).snapshotCreate({ file: join(tempDir(), "copy.db") });
  const empty = testNode();
  await empty.close();
  const reopened = await killMidway(empty.parts.home.dir, "snapshot", "restore", file);
  await as(reopened).snapshotRestore({ file });
  expect(await digests(reopened)).toEqual(await digests(old));
});

test("during a purge: it is finished later", async () => {
  const node = testNode();
  const [id] = await fill(node, COUNT);
  await as(node).snapshotCreate();
  await node.close();
  const reopened = await killMidway(node.parts.home.dir, "forget", id, "--purge");
  expect(await as(reopened).forget({ id, purge: true })).toMatchObject({ purgePending: false });
  expect(wordsIn(node.parts.home.dir, [wordOf("text", 0), wordOf("tag", 0)])).toEqual([]);
});
