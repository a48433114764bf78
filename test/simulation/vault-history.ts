// A history of machines that share a vault and nothing else.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { LIMITS } from "../../src/limits.js";
import { Inventory } from "../../src/sync/vaults/inventory.js";
import { VaultKey } from "../../src/sync/vaults/key.js";
import { act, ask } from "./agents.js";
import { checkFleet } from "./checks.js";
import { Copier, type Folder, GRACE_MS } from "./copier.js";
import { FAULTS } from "./faults.js";
import { Machine } from "./machine.js";
import { RETENTION_MS, World } from "./world.js";

const LOCATION = "/vault";
const SET_UP_MS = 10_000;
const SETTLING_PASSES = 12;

export const RARE_VAULT_PATHS = [
  ...["file copied halfFirst", "file copied twice", "file copied renamed", "file copied halfLeft"],
  ...[
    "deleted file came back",
    "folder rolled back",
    "folder emptied",
    "file cut short",
    "folder unmounted",
    "folder full",
  ],
  ...["crash", "crash just before a commit", "clock jumped", "clone started", "machine died"],
  ...["silently replaced by an old backup", "snapshot merged", "retention window passed", "bodies collected"],
  ...["segment written again", "file deleted", "broken file deleted"],
  ...["memory purged", "purge was pending", "purge ended", "memory forgotten", "conflict kept", "writes were missing"],
];

async function configure(machine: Machine) {
  await machine.call("configSet", { key: "retention", value: `${RETENTION_MS}ms` });
  await machine.call("configSet", { key: "vault.grace", value: `${GRACE_MS}ms` });
}

async function joinAnew(world: World, name: string, token: string) {
  const machine = new Machine(world, name, false);
  world.machines.push(machine);
  machine.boot();
  await configure(machine);
  await machine.call("vaultJoin", { location: LOCATION, token });
  return machine;
}

async function found(world: World) {
  const first = new Machine(world, "n0", false);
  world.copier.isHealed = true;
  world.machines.push(first);
  first.boot();
  await configure(first);
  const { token } = await first.call("vaultCreate", { location: LOCATION, workspaces: ["ops", "lab"] });
  for (const name of ["n1", "n2", "n3"]) await joinAnew(world, name, token);
  const machines = world.machines.map((machine) => ({ name: machine.name, key: machine.key, image: machine.image() }));
  return { token, machines, folder: world.copier.folderOf(first), dir: world.copier.dir };
}

let founded: Awaited<ReturnType<typeof found>> | undefined;

/** The vault is founded once a run, and then copied. */
async function populate(world: World) {
  const { chance } = world;
  Object.assign(LIMITS, { changePollMs: 60_000, folderPollMs: 1500, vaultGatherMs: 200, vaultRetryMs: 2000 });
  if (!founded) {
    const workshop = new World(-100);
    workshop.copier = new Copier(workshop, mkdtempSync(join(tmpdir(), "fleetmem-")));
    process.on("exit", () => rmSync(workshop.copier.dir, { recursive: true }));
    founded = await workshop.timeline.run(found(workshop), SET_UP_MS);
  }
  // Small segments make a short history merge and split as a long one would.
  Object.assign(LIMITS, { segmentsMerged: chance.pick([2, 3, 8]), segmentBytes: chance.pick([1500, 6000, 2 ** 21]) });
  world.timeline.nowMs = SET_UP_MS;
  const copier = Object.assign(new Copier(world, founded.dir), { key: VaultKey.fromToken(founded.token) });
  world.copier = copier;
  for (const [name, { bytes }] of founded.folder) copier.noteWritten(name, bytes, -Infinity);
  for (const { name, key, image } of founded.machines.slice(0, chance.pick([2, 3, 4]))) {
    const machine = new Machine(world, name, chance.happens(0.35), key, image);
    copier.folders.set(machine, new Map(founded.folder));
    world.machines.push(machine);
    machine.boot();
  }
}

function troubled(trouble: "unmounted" | "full") {
  return (world: World, machine: Machine) => {
    world.note(`folder ${trouble}`, machine.name);
    world.copier.troubles.set(machine, trouble);
    world.timeline.after(world.chance.below(2 * GRACE_MS), () => world.copier.troubles.delete(machine));
  };
}

function bringBack(world: World, machine: Machine) {
  const { copier, chance } = world;
  if (copier.deleted.size === 0) return;
  const id = chance.pick([...copier.deleted]);
  world.note("deleted file came back", id.slice(0, 8));
  copier.put(copier.folderOf(machine), `${id}.fmv`, copier.written.get(id).bytes);
}

/** In one folder or in all: as it was some time ago, empty, or with one file cut short. */
function destroy(world: World, machine: Machine, earlier: readonly Folder[]) {
  const { copier, chance } = world;
  const path = chance.pick(["folder rolled back", "folder emptied", "file cut short"]);
  const then = path === "folder emptied" ? [] : chance.pick(earlier);
  world.note(path, machine.name);
  copier.hasDestroyed = true;
  for (const folder of chance.happens(0.6) ? copier.folders.values() : [copier.folderOf(machine)]) {
    const [name, file] = [...folder].at(-1) ?? [];
    if (path !== "file cut short") folder.clear();
    if (path !== "file cut short") for (const [old, { bytes }] of then) copier.put(folder, old, bytes);
    else if (file) copier.put(folder, name, file.bytes.subarray(0, -1));
  }
}

function die(world: World, machine: Machine) {
  if (world.machines.length <= 2) return;
  world.note("machine died", machine.name);
  machine.halt();
  machine.boot = () => {};
  world.model.lose(machine);
  world.machines.splice(world.machines.indexOf(machine), 1);
}

function faultsFor(world: World, earlier: readonly Folder[]) {
  const { chance, copier } = world;
  const { crash, jumpClock, passWindow, backUp, useOldBackup, mergeBackup, clone } = FAULTS;
  const faults = {
    ...{ crash, jumpClock, passWindow, backUp, useOldBackup, mergeBackup, clone },
    unmount: [2, troubled("unmounted")],
    fill: [2, troubled("full")],
    bringBack: [4, bringBack],
    destroy: [4, (_, machine) => destroy(world, machine, earlier)],
    die: [2, die],
  };
  const weights = Object.fromEntries(
    Object.entries(faults).map(([name, [weight]]) => [name, name === "crash" || chance.happens(0.5) ? weight : 0]),
  );
  return () => {
    const name = chance.weighted(weights);
    copier.hasClockJumped ||= name === "jumpClock";
    return faults[name][1](world, chance.pick(world.machines));
  };
}

const reportOf = async (machine: Machine) => (await machine.call("vaultList")).results[0];

/** The words of purged memories that a holder of the key can read in the folder. */
function purgedWordsIn({ model, copier }: World, folder: Folder, knownTo: Machine) {
  const words = model
    .surviving("purge")
    .filter(({ version }) => knownTo.holds(version))
    .flatMap(({ id }) => [...model.wordsOf(id), ...model.promised.flatMap((one) => (one.id === id && one.word) || [])]);
  // What a broken file holds is at worst what its whole does.
  const bodies = [...folder.keys()].flatMap((name) =>
    copier.open(name, copier.written.get(copier.key.segmentIdIn(name))).entries.flatMap((entry) => entry.bodies),
  );
  return words.filter((word) => bodies.some((body) => body?.includes(word)));
}

/** Syncs in turns, a grace period apart, until a whole turn has changed no file. */
async function settle(world: World) {
  const { copier, machines, timeline } = world;
  for (let pass = 0, quiet = 0; quiet < 2; pass++) {
    if (pass === SETTLING_PASSES) return world.violate("the nodes never stop changing the vault");
    const before = copier.changes;
    // At once, so that they merge and delete at the same time.
    await Promise.all(machines.map((machine) => ask(world, machine, "sync", {})));
    quiet = copier.changes === before ? quiet + 1 : 0;
    await timeline.sleep(GRACE_MS);
  }
}

async function checkVault(world: World, folder: Folder) {
  const { copier, machines, model } = world;
  for (const machine of machines) {
    const { state, purgePending, missing } = await reportOf(machine);
    if (purgePending) world.violate(`a purge is still pending on ${machine.name}`);
    if (state !== "synced" && !(missing > 0 && model.losses > 0))
      world.violate(`the vault is ${state} on ${machine.name}`);
  }
  for (const word of purgedWordsIn(world, folder, machines[0]))
    world.violate(`the purged word ${word} is still in the vault`);
  if (model.surviving("purge").length > 0) world.note("purge ended");
  for (const { frames } of copier.hasDestroyed ? [] : copier.written.values())
    for (const frame of frames) if (!machines[0].holds(frame)) world.violate(`the vault has lost the frame ${frame}`);

  const segments = [...folder].map(([name, file]) => copier.open(name, file).entries);
  const itemsOf = (entries) =>
    entries.flatMap(({ frame, bodies }) => [frame.id, ...bodies.flatMap((body, n) => (body ? frame.id + n : []))]);
  const items = segments.map(itemsOf);
  if (
    items.some(
      (one) => one.length > 0 && items.some((other) => other !== one && one.every((item) => other.includes(item))),
    )
  )
    world.violate("one segment is contained in another");
  for (const { frame, bodies } of segments.flat()) {
    for (const { name, node } of machines) {
      const held = node.parts.frames.byId(node.parts.frames.logOf(frame.workspace).log, frame.id);
      if (bodies.some((body, n) => body && !held?.bodies[n]))
        world.violate(`the vault has a body that ${name} has erased`);
    }
  }
}

async function play(world: World) {
  const { chance, timeline, machines, copier } = world;
  const earlier = [new Map(founded.folder)];
  for (const machine of machines) if (chance.happens(0.5)) machine.backup = machine.image();
  const injectFault = faultsFor(world, earlier);
  const running = [];
  for (let left = chance.pick([15, 25, 45]); left > 0; left--) {
    running.push(chance.happens(0.25) ? injectFault() : act(world));
    await timeline.sleep(chance.pick([0, 0, 5, 50, 400, 400, 2000, GRACE_MS]));
    const machine = chance.pick(machines);
    earlier.push(new Map(copier.folderOf(machine)));
    const { missing, purgePending } = machine.node ? await reportOf(machine).catch(() => ({})) : {};
    if (missing > 0) world.note("writes were missing");
    if (purgePending) world.note("purge was pending");
  }
  await Promise.all(running);

  const folder = copier.heal();
  for (const machine of machines) {
    machine.fuse = Infinity;
    world.setSkew(machine, 0);
    if (!machine.node) machine.boot();
  }
  // Twice, so that each has every purge that any other had.
  for (const machine of [...machines, ...machines]) await ask(world, machine, "sync", {});
  for (const machine of machines) {
    await ask(world, machine, "sync", {});
    if (!(await reportOf(machine)).purgePending && purgedWordsIn(world, folder, machine).length > 0)
      world.violate(`${machine.name} says that a purge has ended, and the vault has its text`);
  }
  await settle(world);
  // As `status` advises, for what is left of a segment that no node has ever read.
  for (const [name, file] of folder) {
    const id = copier.key.segmentIdIn(name);
    const isKnown = machines.some(({ node: { parts } }) => new Inventory(parts.store, 1).wasDeleted(id));
    if (copier.isWhole(name, file) || isKnown) continue;
    world.note("unknown file deleted by hand");
    folder.delete(name);
  }
  await joinAnew(world, "new", founded.token);
  await settle(world);
  await checkVault(world, folder);
  await checkFleet(world, machines);
}

export async function playVault(world: World, limitMs: number) {
  await populate(world);
  await world.timeline.run(play(world), limitMs);
}
