// What a command has reported as done is still there after a power cut.
import { cpSync, mkdirSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { fill } from "../../faults/filled.js";
import { as, testNode } from "../../support/nodes.js";
import { testHome } from "../../support/processes.js";
import { usePostgres } from "../postgres/relays.js";
import { Disk } from "./disk.js";

const postgres = usePostgres();
const HOME = join("new folder", "home");

/** False if the power went before the command had ended. */
async function cutFirstWrite(power: { at?: number; ignore?: string }): Promise<boolean> {
  const disk = new Disk();
  const ran = await testHome(disk.powered(power), join(disk.dir, HOME)).run(["remember", "The first.", "--json"]);
  expect(ran.signal ?? ran.code, ran.stdout + ran.stderr).toBeOneOf(["SIGKILL", 0]);

  for (const seed of [undefined, power.at]) {
    const home = join(disk.afterCut(seed), HOME);
    const node = testNode({ home });
    if (ran.stdout) {
      const [made, kept] = [join(disk.dir, HOME), home].map((dir) => readFileSync(join(dir, "node.key"), "utf8"));
      expect(kept === made, "the key is lost").toBe(true);
      expect((await as(node).list()).results, "an acknowledged write is lost").toMatchObject([{ id: ran.json.id }]);
    }
    await as(node).remember({ text: "The second." });
    expect(await as(node).verify()).toMatchObject({ ok: true });
    expect(await as(node).status()).toMatchObject({ needsReseed: false, events: [] });
    await node.close();
  }
  return ran.code === 0;
}

test("a new home opens after a cut at each sync of its first write, and has its key and the write once that is acknowledged", async () => {
  let at = 1;
  while (!(await cutFirstWrite({ at }))) at++;
  expect(at, "the shim saw too few syncs").toBeGreaterThan(5);
});

test.each([
  ["node.key", "Cannot read the node key"],
  ["new folder", "the key is lost"],
  ["fleetmem.db", "an acknowledged write is lost"],
])("that check fails on a disk that ignores the syncs of %s", async (ignore, failure) => {
  await expect(cutFirstWrite({ ignore })).rejects.toThrow(failure);
});

function filesIn(dir: string): Record<string, Buffer> {
  const names = readdirSync(dir, { recursive: true, encoding: "utf8" }).filter((name) =>
    statSync(join(dir, name)).isFile(),
  );
  return Object.fromEntries(names.map((name) => [name, readFileSync(join(dir, name))]));
}

test.each([
  ["key export backups/hub.key", "backups"],
  ["snapshot create backups/monday.db", "backups"],
  ["snapshot create backups/2026/01/monday.db", "backups"],
  ["snapshot create", "home/snapshots"],
  ["audit --bundle backups/march.jsonl", "backups"],
  ["export backups/ops.jsonl", "backups"],
])("the file of `%s` is whole", async (command, folder) => {
  const disk = new Disk();
  mkdirSync(join(disk.dir, "backups"));
  const home = testHome({}, join(disk.dir, "home"));
  await home.json("remember", "Staging deploys need the VPN.");
  expect(await home.run(command.split(" "), { cwd: disk.dir, env: disk.powered() })).toMatchObject({ code: 0 });

  const [written, kept] = [disk.dir, disk.afterCut()].map((root) => filesIn(join(root, folder)));
  expect(Object.keys(written)).toHaveLength(1);
  for (const [name, bytes] of Object.entries(written)) expect(kept[name]?.equals(bytes), `${name} is lost`).toBe(true);
});

test("the profile, from which a lost database is made again, has the last setting", async () => {
  const disk = new Disk();
  const home = testHome({}, disk.dir);
  await home.json("remember", "Staging deploys need the VPN.");
  await home.run(["config", "set", "preflight.folders", "minutes"], { env: disk.powered() });
  expect(readFileSync(join(disk.afterCut(), "node.json"), "utf8")).toContain("minutes");
});

test("a purge that has finished leaves no text that a cut could bring back", async () => {
  const disk = new Disk();
  const home = testHome({}, disk.dir);
  const { id } = await home.json("remember", "The door code is quokka.");
  await home.json("snapshot", "create");
  const ran = await home.run(["forget", id, "--purge", "--json"], { env: disk.powered() });
  expect(ran.json).toMatchObject({ purgePending: false });
  const files = Object.entries(filesIn(disk.afterCut()));
  expect(files.filter(([, bytes]) => bytes.includes("quokka")).map(([name]) => name)).toEqual([]);
});

test("a cut at each sync of a purge, also in the process that wipes the file, loses nothing else", async () => {
  const filled = testNode();
  const { id } = await as(filled).remember({ text: "The door code is quokka." });
  await fill(filled, 60);
  const others = (await as(filled).list({ limit: 100 })).results.filter((memory) => memory.id !== id);
  await filled.close();

  let at = 0;
  for (let isOver = false; !isOver; ) {
    const disk = new Disk();
    cpSync(filled.parts.home.dir, disk.dir, { recursive: true });
    const ran = await testHome(disk.powered({ at: ++at }), disk.dir).run(["forget", id, "--purge", "--json"]);
    isOver = ran.code === 0;
    for (const seed of [undefined, at]) {
      const node = testNode({ home: disk.afterCut(seed) });
      expect(await as(node).verify(), `sync ${at}`).toMatchObject({ problems: [] });
      expect(await as(node).forget({ id, purge: true })).toMatchObject({ purgePending: false });
      expect((await as(node).list({ limit: 100 })).results).toEqual(others);
      await node.close();
      expect(Object.values(filesIn(node.parts.home.dir)).some((bytes) => bytes.includes("quokka"))).toBe(false);
    }
  }
  expect(at, "the shim saw too few syncs").toBeGreaterThan(5);
}, 400_000);

test("a PostgreSQL hub, which has no database in its home, keeps the only key that can serve it", async () => {
  const disk = new Disk();
  const env = { FLEETMEM_STORE: await postgres.createDatabase() };
  const { fingerprint, stop } = await testHome({ ...env, ...disk.powered() }, disk.dir).serve();
  await stop("SIGKILL");
  expect(await testHome(env, disk.afterCut()).json("status")).toMatchObject({ fingerprint });
});
