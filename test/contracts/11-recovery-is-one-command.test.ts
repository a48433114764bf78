import { readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { overwrite, tamper } from "../support/disk.js";
import { as, digests, joined, listen, testNode } from "../support/nodes.js";
import { tempDir, testHome } from "../support/processes.js";

// Incident: an operator edits internals at 3 a.m. Here each recovery is one run of the real command.

const commandOn = (node) => testHome({}, node.parts.home.dir);
const texts = (page) => page.results.map(({ text }) => text).sort();
const wreck = (node) => writeFileSync(node.parts.home.databaseFile, "this was a database".repeat(1000));

test("rebuild: recall has stopped finding things", async () => {
  const node = testNode();
  await as(node).remember({ text: "Staging deploys need the VPN." });
  tamper(node.parts.store.file, "INSERT INTO text_index (text_index) VALUES ('delete-all'); DELETE FROM text_waiting");
  expect((await as(node).recall({ query: "VPN" })).results).toEqual([]);
  await commandOn(node).json("rebuild");
  expect((await as(node).recall({ query: "VPN" })).results).toHaveLength(1);
});

test("restore: the database of a node with no peers is destroyed", async () => {
  const node = testNode();
  await as(node).remember({ text: "Before the snapshot." });
  const { file } = await as(node).snapshotCreate();
  await as(node).configSet({ key: "retention", value: "90d" });
  await node.close();
  wreck(node);

  const home = commandOn(node);
  expect(await home.error("list")).toMatchObject({
    code: "storage_failed",
    hint: expect.stringContaining("snapshot restore"),
  });
  const { movedAside, warnings } = await home.json("snapshot", "restore", file);
  expect(warnings[0]).toMatch("forgets among them, return only by sync");
  expect(readFileSync(movedAside, "utf8")).toMatch("this was a database");

  const restored = as(testNode({ home: home.dir }));
  expect(await restored.list()).toMatchObject({
    results: [{ text: "Before the snapshot." }],
    freshness: { needsReseed: true },
  });
  expect(await restored.configGet({ key: "retention" })).toMatchObject({ value: "90d" });
  await restored.reseed();
  expect((await restored.list()).freshness.needsReseed).toBe(false);
});

test("reseed: an edge's database is destroyed", async () => {
  const hub = testNode();
  await listen(hub);
  const edge = await joined(hub, "edge");
  await as(edge).remember({ text: "Synced in time." });
  await as(edge).workspaceSet({ name: "diary", local: true });
  const before = await as(edge).policyShow();
  await edge.close();
  wreck(edge);

  expect(await commandOn(edge).json("reseed")).toMatchObject({ pulled: 1, reseeded: true });
  const reseeded = testNode({ home: edge.parts.home.dir });
  expect(await as(reseeded).status()).toMatchObject({ fingerprint: edge.parts.key.fingerprint, needsReseed: false });
  expect(await as(reseeded).policyShow()).toEqual(before);
  await as(reseeded, { workspace: "diary" }).remember({ text: "Still private." });
  await as(reseeded).remember({ text: "Back at work." });
  expect(await digests(hub)).toEqual({ ops: (await digests(reseeded)).ops });
});

test("reseed keeps unsent writes and local workspaces that can still be read", async () => {
  const hub = testNode();
  await listen(hub);
  const edge = await joined(hub, "edge");
  await as(edge).workspaceSet({ name: "diary", local: true });
  await as(edge, { workspace: "diary" }).remember({ text: "Private." });
  await as(edge, { local: true }).remember({ text: "Unsent." });
  const page = edge.parts.store.db.prepare("SELECT rootpage FROM sqlite_schema WHERE name = 'records'").pluck().get();
  const home = commandOn(edge);
  tamper(edge.parts.store.file, "UPDATE frames SET chain = zeroblob(32) WHERE seq = (SELECT max(seq) FROM frames)");
  expect(await home.error("reseed")).toMatchObject({ reason: "busy", hint: expect.stringContaining("Stop") });
  await edge.close();
  overwrite(edge.parts.home.databaseFile, (page - 1) * 4096, Buffer.alloc(4096, 0xff));

  expect(await home.json("reseed")).toMatchObject({ salvaged: 2, pushed: 1 });
  expect(texts(await as(hub).list())).toEqual(["Unsent."]);
  expect(texts(await home.json("list", "--workspace", "diary"))).toEqual(["Private."]);
  expect(Object.keys(await digests(hub))).toEqual(["ops"]);
});

test("a deleted database does not turn an edge into a fleet of its own", async () => {
  const hub = testNode();
  await listen(hub);
  await as(hub).remember({ text: "Shared." });
  const edge = await joined(hub, "edge");
  await edge.close();
  rmSync(edge.parts.home.databaseFile);

  const reopened = testNode({ home: edge.parts.home.dir });
  expect(await as(reopened, { local: true }).list()).toMatchObject({ results: [], freshness: { needsReseed: true } });
  expect(await as(reopened).list()).toMatchObject({
    results: [{ text: "Shared." }],
    freshness: { needsReseed: false },
  });
});

test.each(["the founder", "not the founder"])(
  "serve --recover: the machine of a hub that is %s is gone",
  async (role) => {
    const founder = testNode();
    const first = await listen(founder);
    const hub = role === "the founder" ? founder : await joined(founder, "hub", { admin: true });
    const port = hub === founder ? first : await listen(hub);
    const revoked = await joined(hub, "stolen");
    await as(hub).revoke({ node: "stolen" });
    const keyFile = join(tempDir(), "hub.key");
    await as(hub).keyExport({ file: keyFile });
    expect(statSync(keyFile).mode & 0o077).toBe(0);
    // This edge joins after the export, so the recovered hub has never heard of it.
    const edge = await joined(hub, "edge");
    await as(hub).remember({ text: "Written on the hub." });
    await as(edge).sync();
    await Promise.all([first.stop(), port.stop()]);

    const home = testHome({}, join(tempDir(), "new"));
    const served = await home.serve("--recover", keyFile, "--listen", new URL(port.url).host);
    expect(served.fingerprint).toBe(hub.parts.key.fingerprint);
    const recovered = testNode({ home: home.dir });
    expect(await as(recovered).status()).toMatchObject({ fleet: founder.parts.key.fingerprint, needsReseed: true });
    await expect(as(revoked).sync()).rejects.toThrow("revoked");

    await as(edge).sync();
    expect(await digests(recovered)).toEqual(await digests(edge));
    if (hub !== founder) {
      // The founder is down, and may hold writes that this edge never saw.
      expect((await as(recovered).status()).awaited).toMatchObject([{ fingerprint: founder.parts.key.fingerprint }]);
      await home.json("reseed", "--give-up");
    }
    expect(await as(recovered).status()).toMatchObject({ needsReseed: false });
    expect(await commandOn(edge).error("serve", "--recover", keyFile, "--api", "127.0.0.1:0")).toMatchObject({
      code: "invalid_input",
    });
  },
);
