import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { AwsClient } from "aws4fetch";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { readLabelled } from "../../../bench/recall/labelled.js";
import { BucketStore } from "../../../src/sync/vaults/stores/bucket.js";
import { fileStoreContract } from "../../support/file-store-contract.js";
import { as, digests, testNode } from "../../support/nodes.js";
import { tempDir, testHome } from "../../support/processes.js";

const DATA = process.env.RECALL_DATA ?? "bench/recall/notes";
/** The lane has a network of its own, so the server's usual ports are free. */
const endpoint = "http://127.0.0.1:8333";
const AWS = { AWS_ACCESS_KEY_ID: "lane", AWS_SECRET_ACCESS_KEY: "lane-secret", AWS_ENDPOINT_URL: endpoint };
const run = (program, ...args) => execFileSync(program, args, { stdio: "pipe" });

let [server, serverDir, prefixes] = [undefined, "", 0];
const newPrefix = () => `s3://memory/my vaults/${++prefixes}`;

beforeAll(async () => {
  serverDir = mkdtempSync(join(tmpdir(), "fleetmem-s3-"));
  const identity = (name, actions) => ({
    name,
    actions,
    credentials: [{ accessKey: name, secretKey: `${name}-secret` }],
  });
  const identities = [identity("lane", ["Admin", "Read", "Write", "List"]), identity("reader", ["Read", "List"])];
  writeFileSync(join(serverDir, "s3.json"), JSON.stringify({ identities }));
  const options = ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.volumeSizeLimitMB=64", "-volume.max=32"];
  server = spawn("weed", ["server", "-s3", "-s3.config=s3.json", "-dir=.", ...options], {
    cwd: serverDir,
    stdio: "ignore",
  });
  const client = new AwsClient({ accessKeyId: "lane", secretAccessKey: "lane-secret", service: "s3", retries: 0 });
  const put = async (path, body?) => (await client.fetch(endpoint + path, { method: "PUT", body })).status;
  await vi.waitFor(async () => expect([200, 409]).toContain(await put("/memory")), { timeout: 100_000, interval: 500 });
  await vi.waitFor(async () => expect(await put("/memory/ready", "yes")).toBe(200), { timeout: 60_000, interval: 500 });
}, 180_000);

afterAll(async () => {
  server.kill("SIGKILL");
  await once(server, "exit");
  rmSync(serverDir, { recursive: true });
});

describe("a bucket", () => {
  fileStoreContract(async () => {
    const location = newPrefix();
    const [store, twin, neighbour] = [location, location, `${location}/inner`].map(
      (at) => new BucketStore(at, { endpoint }, AWS),
    );
    return { store, twin, neighbour };
  });

  test("credentials that are refused, or may only read, lose nothing", async () => {
    const [home, location] = [testHome(AWS), newPrefix()];
    expect(await home.error("vault", "create", "s3://no-such-bucket/memory")).toMatchObject({ code: "not_found" });
    await home.json("vault", "create", location);
    await home.json("remember", "Kept through it all.", "--local");
    const syncWith = async (env) => (await home.run(["sync", "--json"], { env })).json;
    expect((await syncWith({ AWS_SECRET_ACCESS_KEY: "wrong" })).error).toMatchObject({ code: "unauthenticated" });
    const reader = { AWS_ACCESS_KEY_ID: "reader", AWS_SECRET_ACCESS_KEY: "reader-secret" };
    expect((await syncWith(reader)).error).toMatchObject({ code: "forbidden" });
    expect((await home.json("status")).vaults).toMatchObject([{ location, state: "failing", pending: 1 }]);
    // The endpoint is the vault's, whatever the environment says later.
    expect(await syncWith({ AWS_ENDPOINT_URL: "http://127.0.0.1:1" })).toMatchObject({ pushed: 1 });
  });
});

test("a disk that fills up, turns read-only and is unmounted loses nothing", async () => {
  const [home, mountPoint, disk] = [testHome(), tempDir(), tempDir()];
  run("mount", "-t", "tmpfs", "-o", "size=64k", "tmpfs", disk);
  run("mount", "--bind", disk, mountPoint);
  const { token } = await home.json("vault", "create", mountPoint);
  const causeAfter = async (text) => {
    await home.json("remember", text);
    return (await home.error("sync")).message;
  };
  expect(() => writeFileSync(join(disk, "filler"), Buffer.alloc(100_000))).toThrow("ENOSPC");
  expect(await causeAfter("while full")).toContain("disk is full");
  rmSync(join(disk, "filler"));
  run("mount", "-o", "remount,bind,ro", mountPoint);
  expect(await causeAfter("while read-only")).toContain("read-only");
  run("umount", mountPoint);
  await home.json("config", "set", "vault.grace", "0s");
  expect(await causeAfter("while unmounted")).toContain("may not be mounted");
  expect(readdirSync(mountPoint)).toEqual([]);
  run("mount", "--bind", disk, mountPoint);
  expect(await home.json("sync")).toMatchObject({ pushed: 3 });
  expect(await testHome().json("vault", "join", mountPoint, token)).toMatchObject({ pulled: 3 });
  run("umount", mountPoint, disk);
});

/** Each machine has a folder, which rclone brings level with a fourth before and after its turn. */
function copiedFolders() {
  const [cloud, ...locations] = [0, 1, 2, 3].map(() => join(tempDir(), "memory"));
  for (const folder of [cloud, ...locations]) mkdirSync(folder);
  const copy = (from, to) => run("rclone", "--config", "/dev/null", "sync", from, to);
  return { locations, before: (n) => copy(cloud, locations[n]), after: (n) => copy(locations[n], cloud) };
}

const oneBucket = () => ({ locations: Array(3).fill(newPrefix()), before() {}, after() {} });

test.each([
  ["folders that rclone copies", copiedFolders],
  ["a bucket", oneBucket],
])("three homes that never run together converge through %s", { timeout: 600_000 }, async (_, medium) => {
  const { notes, questions } = readLabelled(DATA);
  const { locations, before, after } = medium();
  const homes = locations.map(() => testHome(AWS));
  const workspaces = [...new Set(notes.map(({ workspace }) => workspace))];
  const turn = async (n, work) => {
    before(n);
    await work(homes[n], locations[n]);
    await homes[n].json("sync");
    after(n);
  };
  let token = "";
  for (const n of [0, 1, 2]) {
    await turn(n, async (home, location) => {
      await home.json("config", "set", "sync.background", "false");
      await home.json("config", "set", "vault.grace", "0s");
      if (n > 0) await home.json("vault", "join", location, token);
      else
        ({ token } = await home.json(
          "vault",
          "create",
          location,
          ...workspaces.flatMap((name) => ["--workspace", name]),
        ));
      const file = join(tempDir(), "share.jsonl");
      writeFileSync(file, notes.flatMap((note, index) => (index % 3 === n ? JSON.stringify(note) : [])).join("\n"));
      await home.json("import", file);
    });
  }
  const first = ["--workspace", workspaces[0]];
  await turn(0, async (home) => {
    const [doomed, purged] = (await home.json("list", ...first)).results;
    await home.json("forget", doomed.id, ...first);
    await home.json("forget", purged.id, "--purge", ...first);
  });
  for (const n of [1, 2, 0, 1]) await turn(n, () => {});

  const nodes = homes.map(({ dir }) => testNode({ home: dir }));
  for (const node of nodes) {
    const status = await as(node).status();
    expect(status).toMatchObject({ purges: { pending: 0 }, vaults: [{ state: "synced", pending: 0, missing: 0 }] });
    expect(status.workspaces.reduce((sum, { memories }) => sum + memories, 0)).toBe(notes.length - 2);
    expect(await digests(node)).toEqual(await digests(nodes[0]));
  }
  let answered = 0;
  for (const { workspace, query } of questions) {
    const ask = async (node) => (await as(node, { workspace, local: true }).recall({ query })).results;
    const [own, ...others] = await Promise.all(nodes.map(ask));
    expect(others, query).toEqual([own, own]);
    answered += Number(own.length > 0);
  }
  expect(answered).toBeGreaterThan(questions.length / 2);
});
