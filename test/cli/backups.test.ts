import { readdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import type { Node } from "../../src/node.js";
import { fill } from "../faults/filled.js";
import { as, digests, joined, listen, tempDir, testNode } from "../support/nodes.js";
import { testHome } from "../support/processes.js";

const DIARY = { workspace: "diary" };

/** Follows docs/backups.md on a node that holds one of everything. */
async function protect(node: Node) {
  const [dir, key] = [tempDir(), join(tempDir(), "node.key")];
  const calls = as(node);
  await calls.configSet({ key: "backup.dir", value: dir });
  await calls.keyExport({ file: key });
  await calls.remember({ text: "Deploys need the VPN." });
  await calls.forget({ id: (await calls.remember({ text: "A mistake." })).id });
  await calls.stateWrite({ path: "now.md", text: "Ship it." });
  await calls.decide({ decision: "Use SQLite.", rationale: "It is one file." });
  await calls.workspaceSet({ name: "diary", local: true });
  await as(node, DIARY).remember({ text: "Dana likes tea." });
  node.startWorker();
  await expect.poll(async () => (await calls.status()).backups.lastAt, { interval: 10, timeout: 20_000 }).toBeTruthy();
  return { dir, key };
}

async function lose(node: Node) {
  await node.close();
  rmSync(node.parts.home.dir, { recursive: true });
}

async function restored(home: string, ...args: string[]) {
  await testHome({}, home).json("snapshot", "restore", ...args);
  return testNode({ home });
}

async function expectEverything(node: Node, ...later: string[]) {
  const calls = as(node);
  const texts = async (caller = {}) =>
    (await as(node, caller).list({ kind: "memory" })).results.map(({ text }) => text);
  expect(await texts()).toEqual([...later, "Deploys need the VPN."]);
  expect(await texts(DIARY)).toEqual(["Dana likes tea."]);
  expect((await calls.recall({ query: "vpn" })).freshness.needsReseed).toBe(false);
  expect((await calls.stateRead({ paths: ["now.md"] })).documents).toMatchObject([{ text: "Ship it." }]);
  expect((await calls.decisions({})).results).toMatchObject([{ decision: "Use SQLite." }]);
  expect((await calls.workspaceList()).results).toContainEqual(expect.objectContaining({ name: "diary", local: true }));
  expect(await calls.verify({})).toMatchObject({ problems: [] });
}

test.each(["with", "without"])("a lost standalone machine comes back from its folder, %s its key", async (how) => {
  const lost = testNode();
  const { dir, key } = await protect(lost);
  const before = await digests(lost);
  await lose(lost);
  const node = await restored(tempDir(), dir, ...(how === "with" ? ["--recover", key] : []));
  await expectEverything(node);
  expect(await digests(node)).toEqual(before);
  expect((await as(node).configGet({ key: "backup.dir" })).value).toBe(how === "with" ? dir : null);
});

test.each(["with", "without"])(
  "a lost edge comes back %s its key, and its local workspace stays local",
  async (how) => {
    const hub = testNode();
    const port = await listen(hub);
    const lost = await joined(hub, "laptop");
    await port.stop();
    const { dir, key } = await protect(lost);
    await lose(lost);
    await as(hub).remember({ text: "Written meanwhile." });
    await listen(hub, port.url);

    const home = tempDir();
    if (how === "without") {
      await as(hub).revoke({ node: "laptop" });
      await (await joined(hub, "new-laptop", {}, { home })).close();
    }
    const node = await restored(home, dir, ...(how === "with" ? ["--recover", key] : []));
    await as(node).sync();
    await expectEverything(node, "Written meanwhile.");
    expect(await digests(hub)).toEqual({ ops: (await digests(node)).ops });
  },
);

test("a lost hub comes back, and its edge brings what was written after the backup", async () => {
  const lost = testNode();
  const port = await listen(lost);
  const edge = await joined(lost, "edge");
  const { dir, key } = await protect(lost);
  await as(edge).remember({ text: "Written meanwhile." });
  await port.stop();
  await lose(lost);

  const hub = await restored(tempDir(), dir, "--recover", key);
  await listen(hub, port.url);
  await as(edge).sync();
  await as(edge).sync();
  await expectEverything(hub, "Written meanwhile.");
  expect(await digests(edge)).toEqual({ ops: (await digests(hub)).ops });
});

test("a restored hub waits for an edge that joined after its last backup", async () => {
  const lost = testNode();
  const port = await listen(lost);
  const { dir, key } = await protect(lost);
  await joined(lost, "edge");
  await port.stop();
  await lose(lost);
  const hub = await restored(tempDir(), dir, "--recover", key);
  expect(await as(hub).status()).toMatchObject({ needsReseed: true });
});

test("a folder without backups is refused before the home is touched", async () => {
  const home = testHome();
  expect(await home.error("snapshot", "restore", tempDir(), "--recover", "a.key")).toMatchObject({
    code: "invalid_input",
  });
  expect(readdirSync(home.dir)).toEqual([]);
});

test.runIf(process.platform === "linux")("a full drive keeps its older backup, and status says why", async () => {
  const node = testNode();
  await as(node).configSet({ key: "backup.dir", value: tempDir() });
  const { file } = await as(node).snapshotCreate({ backup: true });
  await fill(node, 60);
  await node.close();
  const home = testHome({}, node.parts.home.dir);
  const before = readdirSync(dirname(file));
  const { code } = await home.run(["snapshot", "create", "--backup"], { through: ["prlimit", "--fsize=100000"] });
  expect(code).toBe(1);
  expect(readdirSync(dirname(file))).toEqual([...before, "purged-through"]);
  expect((await home.run(["status"])).stdout).toMatch(/Last backup: \d+s ago\.\nCannot use .*backup_failed/s);
});
