import { writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import Sqlite from "better-sqlite3";
import { expect, onTestFinished, test } from "vitest";
import { tempDir } from "../../test/support/nodes.js";
import { systemClock } from "../environment.js";
import { locateHome } from "./home.js";
import { MIGRATIONS, migrate } from "./schema.js";
import { Store } from "./store.js";

function openStore(file = join(tempDir(), "test.db")) {
  const store = new Store(file, systemClock);
  onTestFinished(() => store.close());
  return store;
}

test("a store is durable, also after a note", async () => {
  const store = openStore();
  await store.writeNote(() => store.sql("INSERT INTO settings VALUES ('a', '1')").run());
  expect(store.db.pragma("journal_mode", { simple: true })).toBe("wal");
  expect(store.db.pragma("synchronous", { simple: true })).toBe(2);
  expect(store.db.pragma("fullfsync", { simple: true })).toBe(1);
});

test("SQLite is a build that is safe for a WAL shared by processes", () => {
  const { version } = openStore().sql("SELECT sqlite_version() AS version").get();
  expect(version.localeCompare("3.51.3", "en", { numeric: true })).toBeGreaterThanOrEqual(0);
});

test("of writes that share a commit, one that fails is undone alone", async () => {
  const store = openStore();
  const write = (key, fails = false) =>
    store.writeGrouped(() => {
      store.sql("INSERT INTO settings VALUES (?, '1')").run(key);
      if (fails) throw new Error("refused");
    });
  const results = await Promise.allSettled([write("a"), write("b", true), write("c")]);
  expect(results.map((result) => result.status)).toEqual(["fulfilled", "rejected", "fulfilled"]);
  expect(store.sql("SELECT key FROM settings").all()).toEqual([{ key: "a" }, { key: "c" }]);
});

test("when the disk fills, no write of the group is acknowledged unless it is stored", async () => {
  const store = openStore();
  store.db.pragma(`max_page_count = ${store.db.pragma("page_count", { simple: true }) + 20}`);
  const write = (key, size) =>
    store.writeGrouped(() => store.sql("INSERT INTO settings VALUES (?, ?)").run(key, "x".repeat(size)));
  const results = await Promise.allSettled([write("a", 1), write("b", 1_000_000), write("c", 1)]);
  expect(results[1].reason).toMatchObject({ code: "storage_failed", reason: "full" });
  const acknowledged = ["a", "b", "c"].filter((_, index) => results[index].status === "fulfilled");
  expect(
    store
      .sql("SELECT key FROM settings")
      .all()
      .map((row) => row.key),
  ).toEqual(acknowledged);
});

test("a later migration keeps the data, and one that fails changes nothing", () => {
  const db = new Sqlite(":memory:");
  migrate(db);
  db.exec("INSERT INTO settings VALUES ('a', '1')");
  expect(() => migrate(db, [...MIGRATIONS, "CREATE TABLE later (x); SELECT nothing_here"])).toThrow();
  migrate(db, [...MIGRATIONS, "CREATE TABLE later (x)"]);
  expect(db.pragma("user_version", { simple: true })).toBe(MIGRATIONS.length + 1);
  expect(db.prepare("SELECT key FROM settings").all()).toEqual([{ key: "a" }]);
  expect(() => migrate(db)).toThrow(
    expect.objectContaining({ code: "storage_failed", hint: expect.stringContaining("Upgrade") }),
  );
});

test("a file that is no database names the command that mends it", () => {
  const file = join(tempDir(), "test.db");
  writeFileSync(file, "not a database, and long enough to be taken for one".repeat(10));
  expect(() => new Store(file, systemClock)).toThrow(
    expect.objectContaining({ hint: expect.stringContaining("fleetmem reseed") }),
  );
});

test.each([
  ["~/x", join(homedir(), "x")],
  ["", join(homedir(), ".fleetmem")],
  ["relative/home", resolve("relative/home")],
  ["~other", resolve("~other")],
])("the home %j is %s", (typed, dir) => {
  expect(locateHome(typed).dir).toBe(dir);
});
