import Sqlite from "better-sqlite3";
import { mergeDatabase } from "../../src/features/maintenance/merge.js";
import { markLost, replaceLostDatabase } from "../../src/features/maintenance/profile.js";
import { markUnsettled } from "../../src/store/settings.js";
import { ask } from "./agents.js";
import { Machine } from "./machine.js";
import { RETENTION_MS, type World } from "./world.js";

function crash(world: World, machine: Machine) {
  if (world.chance.happens(0.5)) machine.fuse = world.chance.below(3);
  else if (machine.node) world.crash(machine, "crash");
}

function partition(world: World, machine: Machine) {
  const { chance, network } = world;
  const others = chance.happens(0.5) ? world.machines : [chance.pick(world.machines)];
  const ways = chance.pick([["out"], ["in"], ["out", "in"]]);
  const cuts = others.flatMap((other) =>
    ways.map((way) => (way === "out" ? `${machine.name}>${other.name}` : `${other.name}>${machine.name}`)),
  );
  world.log(`cut ${cuts.join(" ")}`);
  for (const cut of cuts) network.cuts.add(cut);
  world.timeline.after(200 + chance.below(4000), () => {
    for (const cut of cuts) network.cuts.delete(cut);
  });
}

function jumpClock(world: World, machine: Machine) {
  world.setSkew(machine, world.chance.pick([0, 30_000, 600_000, 400 * 86_400_000]) * world.chance.pick([1, -1]));
  world.note("clock jumped", `${machine.name} ${machine.skewMs}`);
}

/** Everything that is superseded can now be collected, and every node that is cut off has been away too long. */
function passWindow(world: World) {
  world.jumpMs += RETENTION_MS + 60_000;
  world.note("retention window passed");
}

/** The disk goes back to the last backup: silently, or marked as a restore marks it. */
export function useOldBackup(world: World, machine: Machine) {
  const { model } = world;
  if (!machine.backup) return;
  const isAnnounced = world.chance.happens(0.6);
  world.note(isAnnounced ? "restored from an old backup" : "silently replaced by an old backup", machine.name);
  machine.halt();
  model.lose(machine);
  // A quorum's promise outlasts one announced restore. No other copy is promised to a fresh read after that.
  model.isFreshnessVoid ||= !isAnnounced || model.losses > 1;
  for (const promised of model.promised) if (!promised.isConfirmed) promised.freshAt = [];
  machine.boot(machine.backup);
  world.claims?.restored(machine, isAnnounced);
  const mark = world.claims ? markLost : markUnsettled;
  if (isAnnounced) mark(machine.node.parts.store, machine.node.parts.clock.now());
}

/** A node that others dial, outside a quorum, comes back from its exported key with nothing. */
function loseHub(world: World) {
  const hubs = [...new Set(world.upstream.values())].filter((machine) => !world.members.includes(machine));
  if (hubs.length === 0) return;
  const hub = world.chance.pick(hubs);
  world.note("hub lost and recovered", hub.name);
  hub.halt();
  world.model.lose(hub);
  world.claims?.restored(hub, true);
  hub.backup = undefined;
  hub.boot(":memory:");
  const { parts } = hub.node;
  parts.store.write(() => replaceLostDatabase(parts, hub.profile));
}

/** Signed as release 1 would sign it, without asking whether it may. */
function overreach(world: World) {
  const admin = world.machines.find((machine) => machine.isNarrow && machine.node);
  if (!admin) return;
  const target = world.chance.pick(world.machines.filter((machine) => !machine.isNarrow));
  world.note("narrow admin revoked a wider node", target.name);
  admin.node.parts.membership.enter({ node: target.key.fingerprint, keep: [] });
}

function mergeBackup(world: World, machine: Machine) {
  if (!machine.backup || !machine.node) return;
  world.note("snapshot merged", machine.name);
  const source = new Sqlite(machine.backup);
  const { node } = machine;
  mergeDatabase(node.parts, source)
    .catch((error) => machine.node === node && world.violate(`a merge failed: ${error}`))
    .finally(() => source.close());
}

function clone(world: World, machine: Machine) {
  const twin = world.machines.find((other) => other !== machine && other.key === machine.key);
  if (twin) {
    world.note("clone took over the address", machine.name);
    world.network.addresses.set(machine.address, machine);
  } else if (!machine.isRevoked && new Set(world.machines.map((other) => other.key)).size === world.machines.length) {
    world.note("clone started", machine.name);
    world.model.isFreshnessVoid = true;
    world.claims?.excuse("clone", machine);
    const copy = new Machine(
      world,
      `${machine.name}c`,
      machine.hasWorker,
      machine.key,
      machine.image(),
      machine.address,
    );
    const { profile, isNarrow, isOld, isSlow } = machine;
    world.machines.push(Object.assign(copy, { profile, isNarrow, isOld, isSlow }));
    copy.boot();
    if (world.chance.happens(0.5)) world.network.addresses.set(copy.address, copy);
  }
}

/** Only a node that nobody depends on: the others must still be able to converge. */
async function revoke(world: World, machine: Machine) {
  const inviter = world.upstream.get(machine);
  const isNeeded = world.machines.some(
    (other) =>
      other.isRevoked || world.upstream.get(other) === machine || (other !== machine && other.key === machine.key),
  );
  if (!inviter || isNeeded) return;
  machine.isRevoked = true;
  world.model.lose(machine);
  machine.isShutOut = (await ask(world, inviter, "revoke", { node: machine.key.fingerprint })) !== undefined;
  if (machine.isShutOut) world.note("node revoked", machine.name);
}

export const FAULTS = {
  crash: [6, crash],
  partition: [6, partition],
  jumpClock: [2, jumpClock],
  passWindow: [2, passWindow],
  backUp: [3, (_world, machine) => Object.assign(machine, { backup: machine.image() })],
  useOldBackup: [3, useOldBackup],
  loseHub: [4, loseHub],
  overreach: [2, overreach],
  mergeBackup: [1, mergeBackup],
  clone: [2, clone],
  revoke: [1, revoke],
} as const;

/** Each history has its own mix, since faults that void a promise would otherwise hide breaches of it. */
export function faultsFor(world: World) {
  const { chance } = world;
  const weights = Object.fromEntries(
    Object.entries(FAULTS).map(([name, [weight]]) => [name, name === "partition" || chance.happens(0.6) ? weight : 0]),
  );
  return () => FAULTS[chance.weighted(weights)][1](world, chance.pick(world.machines));
}
