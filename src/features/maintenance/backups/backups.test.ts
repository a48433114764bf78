import * as fs from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, relative } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { overwrite, wordsIn } from "../../../../test/support/disk.js";
import { as, failure, movableClock, tempDir, testNode } from "../../../../test/support/nodes.js";
import { sleep } from "../../../clock.js";
import { systemClock } from "../../../environment.js";
import { DAY_MS } from "../../../limits.js";
import type { Node, NodeOptions } from "../../../node.js";
import { backupsIn, draftsIn, nodeFolder } from "./folder.js";
import { isBackupDue } from "./schedule.js";

async function backedUp(options: NodeOptions = {}, dir = tempDir()) {
  const clock = movableClock(systemClock);
  const node = testNode({ clock, ...options });
  const calls = as(node);
  await calls.configSet({ key: "backup.dir", value: dir });
  const folder = nodeFolder(dir, node.parts.key.fingerprint);
  const backUp = () => calls.snapshotCreate({ backup: true });
  const store = async (text: string) => ({ ...(await calls.remember({ text })), ...(await backUp()) });
  const numbers = () => backupsIn(folder).map((file) => Number.parseInt(basename(file), 10));
  return { node, calls, clock, dir, folder, backUp, store, numbers };
}

const texts = async (node: Node) => (await as(node).list({})).results.map(({ text }) => text).sort();
const doctorOn = async (node: Node) => (await as(node).doctor()).checks.find(({ name }) => name === "backup");
const eventsOf = async (node: Node) => (await as(node).status()).events.map(({ type }) => type);

function flipIn(file: string, word: string) {
  const bytes = fs.readFileSync(file);
  for (let at = bytes.indexOf(word); at >= 0; at = bytes.indexOf(word, at + 1)) overwrite(file, at, Buffer.from("#"));
}

test("the worker backs up at once, then on schedule, and only what has changed", async () => {
  const { node, calls, clock, folder, numbers } = await backedUp();
  const round = async () => {
    expect(isBackupDue(node.parts)).toBe(true);
    node.startWorker();
    await expect.poll(() => isBackupDue(node.parts), { interval: 10, timeout: 20_000 }).toBe(false);
  };
  await calls.remember({ text: "First." });
  await round();
  expect(numbers()).toEqual([1]);
  clock.move(DAY_MS);
  await round();
  expect(numbers()).toEqual([1]);
  await calls.remember({ text: "Second." });
  expect(isBackupDue(node.parts)).toBe(false);
  clock.move(DAY_MS);
  await round();
  expect(numbers()).toEqual([2, 1]);
  expect((await calls.snapshotList()).results).toMatchObject(
    backupsIn(folder).map((file) => ({ file, kind: "backup" })),
  );
  expect((await calls.status()).backups).toMatchObject({ state: "ok", lastAt: expect.any(String) });
  expect([folder, ...backupsIn(folder)].map((path) => fs.statSync(path).mode & 0o077)).toEqual([0, 0, 0]);
  const [, privateKey = ""] = node.parts.key.toPem().split("\n");
  expect(wordsIn(folder, [privateKey])).toEqual([]);
});

test("the folder is laid out as docs/formats.md says", async () => {
  const clock = { ...systemClock, now: () => Date.parse("2026-03-14T09:30:00.500Z") };
  const { node, dir, folder, store } = await backedUp({ clock });
  const { version } = await store("First.");
  expect(fs.readdirSync(dir)).toEqual([`fleetmem-${node.parts.key.fingerprint.slice(0, 16)}`]);
  expect(fs.readdirSync(folder).sort()).toEqual(["000001-backup-20260314T093000Z.db", "purged-through"]);
  expect(fs.readFileSync(join(folder, "purged-through"), "utf8")).toBe(`1 ${version}\n`);
});

test("closing the node in the middle of a backup leaves no part of one, and no failure", async () => {
  const { node, calls, folder } = await backedUp();
  await calls.remember({ text: "First." });
  node.startWorker();
  while (draftsIn(folder).length + backupsIn(folder).length === 0) await sleep(systemClock, 0);
  await node.close();
  expect(fs.readdirSync(folder)).toEqual(["purged-through"]);
  expect((await as(testNode({ home: node.parts.home.dir })).status()).backups.state).toBe("ok");
});

test("rotation keeps the newest whatever the clock does, and touches nothing of others", async () => {
  const { node, calls, clock, dir, folder, store, numbers } = await backedUp();
  const neighbour = await backedUp({}, dir);
  await neighbour.store("Another node's.");
  const strangers = [join(dir, "000001-backup-20200101T000000Z.db"), join(folder, "0.db"), join(folder, "a.partial")];
  const leftover = join(folder, "000001-backup-20200101T000000Z.db.0a1b2c3d.partial");
  for (const file of [...strangers, leftover]) fs.writeFileSync(file, "");
  await calls.configSet({ key: "backup.keep", value: "2" });
  clock.move(400 * DAY_MS);
  await store("With a clock far ahead.");
  clock.move(-400 * DAY_MS);
  expect(isBackupDue(node.parts)).toBe(true);
  await store("Second.");
  expect((await store("Third.")).rotated).toHaveLength(1);
  expect([numbers(), neighbour.numbers()]).toEqual([[3, 2], [1]]);
  expect([...strangers, leftover].filter(fs.existsSync)).toEqual(strangers);
});

test("a copy that fails its check replaces nothing", async () => {
  const { node, calls, folder, store, backUp } = await backedUp();
  await calls.configSet({ key: "backup.keep", value: "1" });
  const { file } = await store("First.");
  await calls.remember({ text: "Second." });
  node.parts.store.sql("UPDATE bodies SET bytes = zeroblob(40) WHERE slot = (SELECT min(slot) FROM bodies)").run();
  expect(await failure(backUp())).toMatchObject({ code: "storage_failed", hint: expect.stringMatching(/verify/) });
  expect(fs.readdirSync(folder).sort()).toEqual([basename(file), "purged-through"]);
});

test("a backup that has rotted is made again, though nothing has changed", async () => {
  const { store, backUp } = await backedUp();
  const { file } = await store("Quetzal.");
  expect(await backUp()).toMatchObject({ file, created: false });
  flipIn(file, "Quetzal");
  expect(await backUp()).toMatchObject({ created: true });
});

test("a drive that is away is reported once, is not written under, and is used again", async () => {
  const { node, calls, clock, dir, store, backUp, numbers } = await backedUp();
  await store("First.");
  const away = join(tempDir(), "drive");
  fs.renameSync(dir, away);
  fs.mkdirSync(dir);
  expect(await doctorOn(node)).toMatchObject({ ok: false, message: expect.stringMatching(/is missing/) });
  for (const _ of [1, 2]) expect(await failure(backUp())).toMatchObject({ hint: expect.stringMatching(/Mount/) });
  expect(fs.readdirSync(dir)).toEqual([]);
  expect((await calls.status()).backups).toMatchObject({ state: "failing" });
  expect(isBackupDue(node.parts)).toBe(false);
  clock.move(5 * 60_000);
  expect(isBackupDue(node.parts)).toBe(true);

  fs.renameSync(away, dir);
  await store("Second.");
  expect(numbers()).toEqual([2, 1]);
  expect(await eventsOf(node)).toEqual(["backup_resumed", "backup_failed"]);
  expect(await doctorOn(node)).toMatchObject({ ok: true });
});

test("with no long-lived process the user is told, and a write that waits too long is overdue", async () => {
  const { node, calls, clock, dir, backUp } = await backedUp();
  expect((await calls.configSet({ key: "backup.dir", value: dir })).warnings).toEqual([
    expect.stringMatching(/service install/),
    expect.stringMatching(/own disk/),
    expect.stringMatching(/key export/),
  ]);
  clock.move(30 * DAY_MS);
  await calls.remember({ text: "First." });
  expect(await doctorOn(node)).toMatchObject({ ok: true });
  clock.move(2 * DAY_MS);
  expect((await calls.status()).backups).toMatchObject({ state: "overdue", lastAt: null });
  expect(await doctorOn(node)).toMatchObject({ ok: false, fix: expect.stringMatching(/service install/) });
  await backUp();
  clock.move(30 * DAY_MS);
  expect((await calls.doctor()).checks.filter(({ ok }) => !ok)).toEqual([]);
});

test("the settings take ~ and relative paths, and refuse what cannot work", async () => {
  const { calls, dir, folder, backUp } = await backedUp();
  const set = (key: string, value: string) => calls.configSet({ key, value });
  vi.stubEnv("HOME", tempDir());
  onTestFinished(() => void vi.unstubAllEnvs());
  expect(await set("backup.dir", "~/my backups")).toMatchObject({
    value: join(homedir(), "my backups"),
    warnings: expect.arrayContaining([expect.stringContaining(`${folder} stay, and purges no longer reach`)]),
  });
  expect((await set("backup.dir", relative(process.cwd(), dir))).value).toBe(dir);
  fs.writeFileSync(join(dir, "file"), "");
  for (const [key, value] of Object.entries({ dir: join(dir, "file"), every: "0s", keep: "0" })) {
    expect(await failure(set(`backup.${key}`, value))).toMatchObject({ code: "invalid_input" });
  }
  expect((await calls.configGet({ key: "backup.dir" })).value).toBe(dir);
  await set("backup.dir", "none");
  expect(await calls.status()).not.toHaveProperty("backups");
  expect(await failure(backUp())).toMatchObject({ message: "Backups are off." });
});

test("a purge reaches every backup, and they still restore", async () => {
  const { calls, dir, store } = await backedUp();
  const { id } = await store("Quetzal is the password.");
  await store("Kept.");
  expect(wordsIn(dir, ["Quetzal"])).toEqual(["Quetzal"]);
  expect(await calls.forget({ id, purge: true })).toMatchObject({ purgePending: false });
  expect(wordsIn(dir, ["Quetzal", "quetzal"])).toEqual([]);
  const fresh = testNode();
  await as(fresh).snapshotRestore({ file: dir });
  expect(await texts(fresh)).toEqual(["Kept."]);
});

test("a purge by subject finds a memory that only a backup still holds", async () => {
  const { node, calls, clock, dir, store } = await backedUp();
  await calls.forget({ id: (await store("Quetzal is the password.")).id });
  clock.move(31 * DAY_MS);
  fs.rmSync((await calls.gc({ force: true })).snapshot);
  await as(node).forgetAbout({ about: "staging", purge: true });
  expect(wordsIn(dir, ["Quetzal"])).toEqual([]);
});

test.each(["gc", "backup"])("a purge says that it missed a drive, which the next %s makes good", async (next) => {
  const { calls, dir, store, backUp } = await backedUp();
  const { id } = await store("Quetzal is the password.");
  const away = join(tempDir(), "drive");
  fs.renameSync(dir, away);
  expect(await calls.forget({ id, purge: true })).toMatchObject({ purgePending: true });
  expect(await calls.status()).toMatchObject({
    purges: { pending: 0 },
    backups: { purgePending: true, problem: expect.stringMatching(/may still hold purged text/) },
  });
  fs.renameSync(away, dir);
  await (next === "gc" ? calls.gc({}) : backUp());
  expect(wordsIn(dir, ["Quetzal", "quetzal"])).toEqual([]);
  expect((await calls.status()).backups.purgePending).toBe(false);
});

test("of two drives that take turns, the one that was out is purged when it is next used", async () => {
  const { calls, dir, store, backUp } = await backedUp();
  const { id } = await store("Quetzal is the password.");
  const shelf = join(tempDir(), "drive");
  fs.cpSync(dir, shelf, { recursive: true });
  await calls.forget({ id, purge: true });
  fs.rmSync(dir, { recursive: true });
  fs.renameSync(shelf, dir);
  await backUp();
  expect(wordsIn(dir, ["Quetzal", "quetzal"])).toEqual([]);
});

test("a node that lost its database does not rotate out what it lacks, and gets it back from the folder", async () => {
  const before = await backedUp();
  await before.calls.configSet({ key: "backup.keep", value: "1" });
  await before.store("From before the loss.");
  await before.node.close();
  fs.rmSync(before.node.parts.home.databaseFile);

  const { node, calls, dir, store, backUp, numbers } = await backedUp({ home: before.node.parts.home.dir }, before.dir);
  await store("After.");
  await store("Later.");
  expect(numbers()).toEqual([3, 1]);
  expect(await eventsOf(node)).toEqual(["backup_kept", "database_replaced"]);
  expect(await calls.snapshotRestore({ file: dir })).toMatchObject({ frames: 1, warnings: [] });
  expect(await texts(node)).toEqual(["After.", "From before the loss.", "Later."]);
  await backUp();
  expect(numbers()).toEqual([4]);
});

test("a restore reads only the newest backup, unless that is damaged", async () => {
  const { dir, store } = await backedUp();
  const files = [];
  for (const text of ["Quetzal.", "Second.", "Third.", "Fourth."]) files.unshift((await store(text)).file);
  expect((await as(testNode()).snapshotRestore({ file: dir })).files).toEqual([files[0]]);
  fs.writeFileSync(files[0], "not a database");
  flipIn(files[1], "Quetzal");
  const fresh = testNode();
  expect(await as(fresh).snapshotRestore({ file: dir })).toMatchObject({
    files: files.slice(1, 3),
    warnings: expect.arrayContaining([`${files[0]} cannot be read, and was left out.`]),
  });
  expect(await texts(fresh)).toEqual(["Quetzal.", "Second.", "Third."]);
});

test("in a shared folder a node restores its own backups, and a stranger must choose", async () => {
  const one = await backedUp();
  const other = await backedUp({}, one.dir);
  const fresh = testNode();
  const restore = (file: string) => as(fresh).snapshotRestore({ file });
  expect(await failure(restore(one.dir))).toMatchObject({ code: "invalid_input" });
  const { file } = await one.store("One's.");
  await other.store("The other's.");
  expect((await one.calls.snapshotRestore({ file: one.dir })).files).toEqual([file]);
  expect(await failure(restore(one.dir))).toMatchObject({ hint: expect.stringContaining(other.folder) });
  await restore(dirname(file));
  expect(await texts(fresh)).toEqual(["One's."]);
});
