import { chmodSync, readFileSync, statfsSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import Sqlite from "better-sqlite3";
import { expect, test } from "vitest";
import { testEmbedder } from "../../../test/support/embedder.js";
import { as, joined, listen, movableClock, tempDir, testNode } from "../../../test/support/nodes.js";
import { systemClock } from "../../environment.js";
import { DAY_MS } from "../../limits.js";
import type { Node } from "../../node.js";
import { saveSetting } from "../../store/settings.js";

async function failures(node: Node, caller = {}) {
  const { ok, checks } = await as(node, caller).doctor();
  for (const check of checks) expect(Boolean(check.fix)).toBe(!check.ok);
  const found = checks.filter((check) => !check.ok);
  expect(ok).toBe(found.length === 0);
  return found;
}

const failing = (name: string, message: RegExp, fix: RegExp) => ({
  name,
  message: expect.stringMatching(message),
  fix: expect.stringMatching(fix),
});

async function fleet(options = {}) {
  const hub = testNode();
  const port = await listen(hub);
  return { hub, port, edge: await joined(hub, "edge", {}, options) };
}

test("a new node passes every check, even in a folder that others can enter", async () => {
  const home = tempDir();
  chmodSync(home, 0o755);
  const node = testNode({ home });
  await as(node).remember({ text: "Deploys need the VPN." });
  expect(await failures(node)).toEqual([]);
  expect((await as(node).doctor()).checks.map(({ name }) => name).join(" ")).toBe(
    "permissions disk database clock link quorum embedder snapshot key",
  );
});

test("permissions: a key or a database that others can read", async () => {
  const node = testNode();
  const { dir, keyFile, databaseFile } = node.parts.home;
  chmodSync(keyFile, 0o644);
  expect(await failures(node)).toMatchObject([failing("permissions", /node\.key/, /chmod go-rwx \S+node\.key`/)]);
  chmodSync(keyFile, 0o600);
  chmodSync(databaseFile, 0o644);
  expect(await failures(node)).toEqual([]);
  chmodSync(dir, 0o755);
  expect(await failures(node)).toMatchObject([failing("permissions", /fleetmem\.db/, /chmod go-rwx/)]);
});

test("disk: a database file larger than the free space, so that no copy of it fits", async () => {
  const home = tempDir();
  await testNode({ home }).close();
  const { bavail, bsize } = statfsSync(home);
  // The file is sparse, so the test fills no disk.
  truncateSync(join(home, "fleetmem.db"), bavail * bsize + 2 ** 33);
  expect(await failures(testNode({ home }))).toMatchObject([failing("disk", /MB are free/, /^Free [\d,]+ MB/)]);
});

test("database: a damaged page that opening does not touch", async () => {
  const first = testNode();
  await as(first).remember({ text: "Deploys need the VPN.", tags: ["net"] });
  const { db, file } = first.parts.store;
  const page = db.prepare("SELECT rootpage FROM sqlite_schema WHERE name = 'tags'").pluck().get();
  const size = db.pragma("page_size", { simple: true });
  await first.close();
  writeFileSync(file, readFileSync(file).fill(0xff, (page - 1) * size, page * size));
  const node = testNode({ home: first.parts.home.dir });
  expect(await failures(node)).toMatchObject([failing("database", /corrupt/, /fleetmem reseed/)]);
});

test("database: one that another process keeps locked", async () => {
  const node = testNode();
  const { db, file } = node.parts.store;
  db.pragma("busy_timeout = 0");
  const other = new Sqlite(file).exec("BEGIN IMMEDIATE");
  const found = await failures(node).finally(() => other.close());
  expect(found).toMatchObject([failing("database", /locked/, /sqlite3 shell/)]);
  expect(await failures(node)).toEqual([]);
});

test("clock: one that differs from a peer's, and one that ran backwards", async () => {
  const clock = movableClock(systemClock);
  const { edge } = await fleet({ clock });
  clock.move(-600_000);
  expect(await failures(edge)).toMatchObject([failing("clock", /\d{3} s ahead/, /ntp/)]);
  clock.move(600_000);
  expect(await failures(edge)).toEqual([]);

  const alone = testNode({ clock });
  await as(alone).remember({ text: "Written before the clock was set back." });
  clock.move(-DAY_MS);
  expect(await failures(alone)).toMatchObject([failing("clock", /last write was stored/, /ntp/)]);
});

test("link and identity: a hub that stops, a stranger at its address, and its return", async () => {
  const { hub, port, edge } = await fleet();
  await port.stop();
  expect(await failures(edge, { local: true })).toEqual([]);
  expect(await failures(edge)).toMatchObject([failing("link", /127\.0\.0\.1/, /./)]);
  const stranger = await listen(testNode(), port.url);
  expect(await failures(edge)).toMatchObject([failing("identity", /key/, /./)]);
  await stranger.stop();
  await listen(hub, port.url);
  expect(await failures(edge)).toEqual([]);
});

test("link: a node that was revoked", async () => {
  const { hub, edge } = await fleet();
  await as(hub).revoke({ node: "edge" });
  expect(await failures(edge)).toMatchObject([failing("link", /revoked/, /./)]);
});

test("quorum: settings that differ, a member that has yet to catch up, and too few members", async () => {
  const { hub, port, edge } = await fleet();
  const { url } = await listen(edge);
  const set = (node: Node, key: string, value: string) => as(node).configSet({ key, value });
  await set(hub, "quorum.peers", url);
  await set(hub, "quorum.writes", "2");
  await as(hub).sync();
  expect(await failures(edge)).toMatchObject([failing("quorum", /has none set/, /--quorum-peers/)]);
  await set(edge, "quorum.peers", port.url);
  expect(await failures(edge)).toMatchObject([failing("quorum", /needs 2 of 2 nodes/, /--quorum-writes/)]);
  await set(edge, "quorum.writes", "2");
  expect(await failures(edge)).toEqual([]);
  const { store } = edge.parts;
  store.write(() => saveSetting(store, "unsettledSince", Date.now()));
  expect(await failures(edge, { local: true })).toMatchObject([failing("quorum", /may lack writes/, /fleetmem sync/)]);
  await as(edge).sync();
  expect(await failures(edge, { local: true })).toEqual([]);
  await port.stop();
  expect(await failures(edge)).toMatchObject([{ name: "link" }, failing("quorum", /1 of 2 members/, /serve/)]);
});

test("embedder: a server that has stopped", async () => {
  const [node, embedder] = [testNode(), await testEmbedder()];
  await as(node).embeddingsOn({ url: embedder.url });
  expect(await failures(node)).toEqual([]);
  embedder.stop();
  expect(await failures(node)).toMatchObject([failing("embedder", /does not work/, /embeddings on/)]);
});

test.each(["in the home", "elsewhere"])("snapshot: a week of writes in none, mended by one %s", async (where) => {
  const clock = movableClock(systemClock);
  const node = testNode({ clock });
  await as(node).remember({ text: "First." });
  clock.move(8 * DAY_MS);
  expect(await failures(node)).toMatchObject([failing("snapshot", /no snapshot/, /snapshot create/)]);
  await as(node).snapshotCreate(where === "elsewhere" ? { file: join(tempDir(), "copy.db") } : {});
  clock.move(8 * DAY_MS);
  expect(await failures(node)).toEqual([]);
  await as(node).remember({ text: "Second." });
  clock.move(8 * DAY_MS);
  expect(await failures(node)).toMatchObject([failing("snapshot", /last snapshot is 1[56]d old/, /snapshot create/)]);
});

test("key: an admin's that others depend on, until it is exported", async () => {
  const { hub } = await fleet();
  expect(await failures(hub)).toMatchObject([failing("key", /never been exported/, /key export/)]);
  await as(hub).keyExport({ file: join(tempDir(), "hub.key") });
  expect(await failures(hub)).toEqual([]);
});
