import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { tamper, wordsIn } from "../../../test/support/disk.js";
import { as, digests, joined, listen, tempDir, testNode } from "../../../test/support/nodes.js";

const texts = async (node) => (await as(node).list()).results.map(({ text }) => text).sort();
const snapshotOf = async (node) => (await as(node).snapshotCreate({ file: join(tempDir(), "copy.db") })).file;

test("later forgets, purges and revocations hold through a restore", async () => {
  const hub = testNode();
  await listen(hub);
  await joined(hub, "laptop");
  const forgotten = await as(hub).remember({ text: "forgotten" });
  const purged = await as(hub).remember({ text: "quokkafloss" });
  const file = await snapshotOf(hub);
  await as(hub).forget({ id: forgotten.id });
  await as(hub).forget({ id: purged.id, purge: true });
  await as(hub).revoke({ node: "laptop" });
  await as(hub).remember({ text: "later" });

  expect(await as(hub).snapshotRestore({ file })).toMatchObject({ frames: 0, bodies: 0, warnings: [] });
  expect(await texts(hub)).toEqual(["later"]);
  expect((await as(hub).members()).results).toContainEqual(
    expect.objectContaining({ name: "laptop", admitted: false }),
  );
  expect(wordsIn(hub.parts.home.dir, ["quokkaflos"])).toEqual([]);
});

test("a snapshot from another fleet is readable, and never offered to peers", async () => {
  const old = testNode();
  await as(old).remember({ text: "from the old laptop" });
  const file = await snapshotOf(old);

  const fresh = testNode();
  expect(await as(fresh).snapshotRestore({ file })).toMatchObject({ frames: 1, keptLocal: ["ops"] });
  expect(await digests(fresh)).toEqual(await digests(old));
  expect(await as(fresh).verify()).toMatchObject({ ok: true });

  const hub = testNode();
  await listen(hub);
  await as(hub).remember({ text: "shared" });
  const edge = await joined(hub, "edge");
  expect(await as(hub).snapshotRestore({ file })).toMatchObject({ frames: 0, refused: 1 });
  await as(edge).sync();
  expect(await texts(edge)).toEqual(["shared"]);
});

test("what was altered in a snapshot is left out", async () => {
  const old = testNode();
  for (const text of ["one", "two", "three"]) await as(old).remember({ text });
  const file = await snapshotOf(old);
  tamper(
    file,
    `UPDATE bodies SET bytes = CAST(replace(bytes, 'two', 'TWO') AS BLOB) WHERE slot = 2 * 65536;
     UPDATE frames SET bytes = CAST(substr(bytes, 1, length(bytes) - 8) || zeroblob(8) AS BLOB) WHERE seq = 3`,
  );
  const fresh = testNode();
  expect(await as(fresh).snapshotRestore({ file })).toMatchObject({ frames: 2, damaged: 2 });
  expect(await texts(fresh)).toEqual(["one"]);
});

test("files that are not snapshots are refused, and a snapshot replaces no file", async () => {
  const node = testNode();
  const [notes, other] = [join(tempDir(), "notes.txt"), join(tempDir(), "other.db")];
  writeFileSync(notes, "not a database, though long enough to have a header".repeat(9));
  tamper(other, "CREATE TABLE frames (seq)");
  for (const file of [notes, other, tempDir()]) {
    await expect(as(node).snapshotRestore({ file })).rejects.toMatchObject({ code: "invalid_input" });
  }
  await expect(as(node).snapshotRestore({ file: `${notes}.gone` })).rejects.toMatchObject({ code: "not_found" });
  await expect(as(node).snapshotCreate({ file: notes })).rejects.toThrow("exists already");
  await expect(as(node).snapshotCreate({ file: join(notes, "copy.db") })).rejects.toMatchObject({
    code: "invalid_input",
  });
});
