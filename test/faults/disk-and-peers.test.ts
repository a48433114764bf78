import { cpSync, readdirSync, readFileSync, statSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { rescueHome } from "../../src/rescue.js";
import { locateHome } from "../../src/store/home.js";
import { overwrite } from "../support/disk.js";
import { as, digests, failure, joined, listen, testNode } from "../support/nodes.js";
import { tempDir, testHome } from "../support/processes.js";
import { fill, seeded } from "./filled.js";

async function closedEdge() {
  const hub = testNode();
  await listen(hub);
  await fill(hub, 60);
  const edge = await joined(hub, "edge");
  await edge.close();
  return { hub, home: edge.parts.home };
}

test.runIf(process.platform === "linux")(
  "a full disk refuses a write or a snapshot whole, and loses nothing",
  async () => {
    const node = testNode();
    await fill(node, 60);
    const before = await digests(node);
    await node.close();
    const home = testHome({}, node.parts.home.dir);
    const onFullDisk = (...args) => home.run([...args, "--json"], { through: ["prlimit", "--fsize=40000"] });
    const refused = { code: 1, json: { error: { code: "storage_failed", hint: expect.stringContaining("space") } } };
    expect(await onFullDisk("remember", "long ".repeat(12_000))).toMatchObject(refused);
    expect(await onFullDisk("snapshot", "create")).toMatchObject(refused);
    expect(readdirSync(join(home.dir, "snapshots"))).toEqual([]);

    const reopened = testNode({ home: home.dir });
    expect(await digests(reopened)).toEqual(before);
    expect(await as(reopened).verify()).toMatchObject({ problems: [] });
  },
);

test("a hub with a full disk tells its edges why, and can still be read from", async () => {
  const hub = testNode();
  await listen(hub);
  const edge = await joined(hub, "edge");
  await as(hub).remember({ text: "From before the disk filled." });
  const { db } = hub.parts.store;
  db.pragma(`max_page_count = ${db.pragma("page_count", { simple: true })}`);

  const written = await as(edge).remember({ text: "long ".repeat(12_000) });
  expect(written).toMatchObject({ copies: 1, notice: expect.stringMatching(/^Saved here.* the disk is full/) });
  const told = {
    message: expect.stringContaining("the disk is full"),
    hint: expect.stringContaining("Free some space"),
  };
  expect(await failure(as(edge).sync())).toMatchObject({ code: "peer_unreachable", ...told });
  expect((await as(edge).status()).links).toMatchObject([{ pending: 1, error: told }]);
  const read = await as(edge).list({ fresh: true });
  expect(read.guard.verdict).toBe("PEER_AVAILABLE");
  expect(read.results).toHaveLength(2);

  db.pragma("max_page_count = 1000000");
  expect(await as(edge).sync()).toMatchObject({ pushed: 1 });
  expect((await as(edge).status()).links).toMatchObject([{ state: "synced", error: null }]);
});

test("a truncated database names the command that mends it", async () => {
  const { hub, home } = await closedEdge();
  // Not a share of the file: most of so small a database is the first pages of its tables.
  truncateSync(home.databaseFile, statSync(home.databaseFile).size - 20_000);
  const command = testHome({}, home.dir);
  expect(await command.error("list")).toMatchObject({
    code: "storage_failed",
    hint: expect.stringContaining("fleetmem reseed"),
  });
  expect(await command.run(["verify", "--json"])).toMatchObject({ code: 1, json: { ok: false } });
  expect((await command.json("reseed")).salvaged).toBeGreaterThan(0);
  expect(await digests(testNode({ home: home.dir }))).toEqual(await digests(hub));
});

test("after a flipped bit, a reseed and a rebuild give back the hub's records", async () => {
  const { hub, home } = await closedEdge();
  const bytes = readFileSync(home.databaseFile);
  const expected = (await as(hub).list({ limit: 100 })).results;
  const random = seeded(Number(process.env.SEED ?? 7));
  // Nothing tells these from a true value: the schema's version, and the address and key of the hub.
  const link = /https:\/\/127\.0\.0\.1:\d+[0-9a-f]{64}pinned-tls/.exec(bytes.toString("latin1"));
  const isBeyondChecks = (at) => (at >= 60 && at < 64) || (at >= link.index && at < link.index + link[0].length);
  const used = [...bytes.keys()].filter((at) => bytes[at] !== 0 && !isBeyondChecks(at));
  const places = [
    bytes.indexOf("padding"),
    bytes.indexOf("local INTEGER NOT NULL"),
    // In a trigger, and in a table that no check reads.
    bytes.indexOf("pragma_temp_store") + 10,
    bytes.indexOf("secret_hash TEXT") + 1,
    // The formats of the file and of the text index, and what the hub last said.
    47,
    bytes.indexOf("version\u0004"),
    bytes.indexOf('"links":') + 7,
    ...Array.from({ length: Number(process.env.FLIPS ?? 6) }, () => used[random(used.length)]),
  ];
  let rescues = 0;
  for (const at of places) {
    const copy = locateHome(tempDir());
    cpSync(home.dir, copy.dir, { recursive: true });
    overwrite(copy.databaseFile, at, Buffer.from([bytes[at] ^ (1 << random(8))]));
    rescues += Number((await rescueHome(copy)) !== undefined);
    const node = testNode({ home: copy.dir });
    await as(node).reseed();
    await as(node).rebuild();
    expect((await as(node).list({ limit: 100 })).results, `byte ${at}`).toEqual(expected);
    await node.close();
  }
  expect(rescues).toBeGreaterThan(0);
});

test.skipIf(process.platform === "win32")("a hub that accepts and then hangs holds up no write or read", async () => {
  const hub = testHome();
  const served = await hub.serve();
  const edge = testHome();
  await edge.join(hub, "edge");
  // The kernel goes on accepting connections for a stopped process.
  served.child.kill("SIGSTOP");
  expect(await edge.json("remember", "Written while the hub hangs.")).toMatchObject({ created: true, copies: 1 });
  expect(await edge.json("list")).toMatchObject({ total: 1, freshness: { pending: 1 } });
  served.child.kill("SIGCONT");
  await edge.json("sync");
  expect(await hub.json("list")).toMatchObject({ total: 1 });
});
