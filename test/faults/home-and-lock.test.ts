import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, renameSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import Sqlite from "better-sqlite3";
import { expect, onTestFinished, test } from "vitest";
import { MIGRATIONS, migrate } from "../../src/store/schema.js";
import { tamper } from "../support/disk.js";
import { as, failure, joined, listen, testNode } from "../support/nodes.js";
import { testHome } from "../support/processes.js";
import { fill, wordOf } from "./filled.js";

const RESTART = { code: "storage_failed", hint: expect.stringContaining("Restart") };
const remove = (file, suffixes) => suffixes.map((suffix) => rmSync(file + suffix));

test("an MCP server whose database was deleted acknowledges nothing, and spares the new one", async () => {
  const home = testHome();
  const note = (text) => ({ text, subject: "staging" });
  const agent = await home.mcp();
  await agent.data("remember", note("Before."));
  remove(join(home.dir, "fleetmem.db"), ["", "-wal", "-shm"]);
  expect(await agent.call("remember", note("Lost?"))).toMatchObject({
    isError: true,
    text: expect.stringContaining("deleted or replaced"),
  });

  const next = await home.mcp();
  await next.data("remember", note("After."));
  expect((await agent.call("remember", note("Lost?"))).isError).toBe(true);
  await agent.close();
  process.kill(next.pid, "SIGKILL");
  expect((await home.json("list")).results.map(({ text }) => text)).toEqual(["After."]);
});

test("a server whose database was deleted fails its health check", async () => {
  const home = testHome();
  const { api } = await home.serve();
  expect((await fetch(`${api}/healthz`)).status).toBe(200);
  remove(join(home.dir, "fleetmem.db"), ["", "-wal", "-shm"]);
  expect((await fetch(`${api}/healthz`)).status).toBe(503);
});

test.each([
  ["the database is deleted", (file) => remove(file, [""])],
  ["only its WAL is deleted", (file) => remove(file, ["-wal"])],
  ["only the WAL's index is deleted", (file) => remove(file, ["-shm"])],
  ["the database is moved away", (file) => renameSync(file, `${file}.old`)],
  [
    "a copy takes its place",
    (file) => {
      copyFileSync(file, `${file}.new`);
      renameSync(`${file}.new`, file);
    },
  ],
  [
    "a later release migrates it",
    (file) => {
      const db = new Sqlite(file);
      migrate(db, [...MIGRATIONS, "CREATE TABLE later (x)"]);
      db.close();
    },
  ],
])("when %s, writes, reads and peers are all refused", async (_, harm) => {
  const hub = testNode();
  await listen(hub);
  const edge = await joined(hub, "edge");
  harm(hub.parts.home.databaseFile);
  expect(await failure(as(hub).remember({ text: "Lost?" }))).toMatchObject(RESTART);
  expect(await failure(as(hub).tokenCreate({ agent: "builder", workspaces: ["ops"] }))).toMatchObject(RESTART);
  expect(await failure(as(hub).recall({ query: "lost" }))).toMatchObject(RESTART);
  expect(await as(edge).remember({ text: "Kept here." })).toMatchObject({ copies: 1 });
  expect((await as(edge).list({ fresh: true })).guard.verdict).toBe("USE_STALE_FALLBACK");
});

test("an older copy that is written over the database is noticed, and a VACUUM is not taken for one", async () => {
  const first = testNode();
  const { databaseFile, dir } = first.parts.home;
  await first.close();
  const copy = join(dir, "copy");
  copyFileSync(databaseFile, copy);
  const filler = testNode({ home: dir });
  const ids = await fill(filler, 60);
  await filler.close();
  tamper(databaseFile, "CREATE TABLE slack AS SELECT zeroblob(200000); DROP TABLE slack");

  const node = testNode({ home: dir });
  const before = statSync(databaseFile).size;
  await as(testNode({ home: dir })).forgetAbout({ about: wordOf("subject", 0), purge: true });
  tamper(databaseFile, "VACUUM; PRAGMA wal_checkpoint(TRUNCATE)");
  expect(statSync(databaseFile).size).toBeLessThan(before);
  await as(node).revise({ id: ids[1], text: "Still the home's." });

  execFileSync("cp", [copy, databaseFile]);
  expect(await failure(as(node).remember({ text: "Lost?" }))).toMatchObject(RESTART);
});

test("the migration stops a connection that never checks the schema, and takes its lease", async () => {
  const file = join(testHome().dir, "fleetmem.db");
  const old = new Sqlite(file);
  onTestFinished(() => old.close());
  old.exec(`PRAGMA journal_mode = WAL; PRAGMA temp_store = MEMORY; ${MIGRATIONS[0]}; PRAGMA user_version = 1`);
  const renew = old.prepare(`INSERT OR REPLACE INTO settings VALUES ('lease', '{"holder":"old"}')`);
  const append = old.prepare(
    "INSERT INTO frames VALUES (NULL, 1, 1, x'01', x'01', x'01', NULL, 0, NULL, 0, '', '', x'01')",
  );
  renew.run();

  testNode({ home: join(file, "..") });
  expect(old.prepare("SELECT 1 FROM settings WHERE key = 'lease'").get()).toBeUndefined();
  expect(() => renew.run()).toThrow(/Restart this process/);
  expect(() => append.run()).toThrow(/Restart this process/);

  const operator = new Sqlite(file);
  onTestFinished(() => operator.close());
  expect(operator.prepare("INSERT INTO policies VALUES ('', '{}')").run().changes).toBe(1);
});

test.runIf(process.platform !== "win32")("while a stopped process holds the write lock, only writes wait", async () => {
  const home = testHome();
  const served = await home.serve();
  const { token } = await home.json("token", "create", "--agent", "builder", "--workspace", "ops");
  const edge = testNode();
  await as(edge).join({ token: (await home.json("invite")).token, name: "edge" });
  await home.json("remember", "Deploys need the VPN.");

  const hold = `const db = require("better-sqlite3")(process.argv[1]);
    db.exec("BEGIN IMMEDIATE"); console.log("held"); process.stdin.resume()`;
  const holder = spawn(process.execPath, ["-e", hold, join(home.dir, "fleetmem.db")]);
  onTestFinished(() => holder.kill("SIGKILL"));
  await once(holder.stdout, "data");
  holder.kill("SIGSTOP");

  const call = (name, input) =>
    fetch(`${served.api}/v1/calls/${name}`, {
      method: "POST",
      headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
      body: JSON.stringify({ input, caller: { workspace: "ops", session: "run-1", subject: "staging" } }),
    });
  let hasEnded = false;
  const write = call("remember", { text: "Written once the lock is free." }).finally(() => (hasEnded = true));
  const push = as(edge).remember({ text: "Pushed once the lock is free." });
  const reader = testNode({ home: edge.parts.home.dir });
  // A hub that stood still for the lock would answer none of these before the write had failed.
  for (let round = 0; round < 3; round++) {
    expect((await fetch(`${served.api}/healthz`)).status).toBe(200);
    expect((await (await call("recall", { query: "VPN" })).json()).results).toHaveLength(1);
    expect((await as(reader, { workspace: "lab" }).list({ fresh: true })).guard.verdict).toBe("PEER_AVAILABLE");
  }
  // Nor does an edge's unsent write hold up its fresh read, once the hub has found the lock stuck.
  await expect.poll(async () => (await as(reader).list({ fresh: true })).guard.verdict).toBe("PEER_AVAILABLE");
  expect((await home.json("recall", "VPN")).results).toHaveLength(1);
  expect(hasEnded).toBe(false);

  holder.kill("SIGKILL");
  expect((await write).ok).toBe(true);
  await push;
  await as(edge).sync();
  expect((await home.json("list")).results).toHaveLength(3);
});
