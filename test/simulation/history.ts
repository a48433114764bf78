import { freshnessOf } from "../../src/sync/peers/freshness.js";
import { ownPendingRefill } from "../../src/sync/peers/local-refill.js";
import { act, ask } from "./agents.js";
import { checkAtomicity, checkFleet } from "./checks.js";
import { drainTasks, taskActsFor } from "./claimants.js";
import { faultsFor } from "./faults.js";
import { populate } from "./fleets.js";
import type { Machine } from "./machine.js";
import { playVault } from "./vault-history.js";
import { World } from "./world.js";

/** Many short histories find more than a few long ones, for the same time. */
const STEPS = [10, 10, 15, 20, 40];
const TASK_STEPS = [15, 25, 40];
const HEALING_PASSES = 14;
const LONGEST_HISTORY_MS = 4 * 3_600_000;

/** The paths that a run of many histories must each have taken, or it has not shown what it claims. */
export const RARE_PATHS = [
  ...["hub topology", "mesh topology", "chain topology"],
  ...["message lost", "message reset", "message repeated", "message delayed", "message cut off one way"],
  ...["crash", "crash just before a commit", "clock jumped", "retention window passed"],
  ...["restored from an old backup", "silently replaced by an old backup", "snapshot merged"],
  ...["clone started", "clone took over the address", "node revoked"],
  ...[
    "replayed request refused",
    "batch with a gap refused",
    "frame sent as an id was asked for",
    "missing body filled in",
  ],
  ...["event history_changed", "event reseeded", "bodies collected", "memory forgotten", "memory purged"],
  ...["call retried", "write saved but unconfirmed", "conflict kept", "document conflict kept", "write-back"],
  ...["fresh read saw another node's write", "fresh read refused", "fresh read fell back"],
  ...["hub lost and recovered", "hub did not vouch", "gave up on a member", "narrow admin revoked a wider node"],
  ...["message outlasted the timeout", "read said that frames are unread", "old node upgraded"],
  ...["obligation closed", "obligation diverged"],
];

export const RARE_TASK_PATHS = [
  ...["hub topology", "mesh topology", "chain topology"],
  ...["message lost", "message reset", "message repeated", "message delayed", "message cut off one way"],
  ...["crash", "crash just before a commit", "clock jumped", "clone started", "hub lost and recovered"],
  ...[
    "voters lost power",
    "voter restored",
    "voter silently replaced",
    "majority of voters lost",
    "breach within the stated limits",
  ],
  ...["voters changed", "voters forced", "change of voters failed", "change of voters finished later"],
  ...["task claimed", "lease renewed", "task released", "task went to another holder", "late end kept"],
  ...["finish confirmed", "finish saved but unconfirmed", "finish confirmed by a repeat"],
  ...["taskClaim: already_claimed", "taskClaim: task_closed", "taskRenew: lease_lost", "taskDone: lease_lost"],
];

/** Only says when to stop healing. The checks decide whether it worked. */
function isLevel(machines: readonly Machine[], sees: (workspace: string) => boolean) {
  const states = machines.map(({ node: { parts } }) => {
    const logs = parts.frames.logs().filter(({ workspace }) => sees(workspace));
    const lacks =
      parts.store.sql("SELECT 1 FROM missing_bodies").get() ||
      freshnessOf(
        parts,
        logs.map((log) => log.workspace),
      ).pending > 0;
    return lacks
      ? undefined
      : logs.map(({ log, position }) => `${position} ${parts.records.tally(log, 0).digest}`).join();
  });
  return states.every((state) => state !== undefined && state === states[0]);
}

function areLevel(machines: readonly Machine[]) {
  const wide = machines.filter((machine) => !machine.isNarrow);
  return isLevel(wide, () => true) && (wide.length === machines.length || isLevel(machines, (name) => name !== "ops"));
}

/** An admin gives up on the members that never dial a recovering node, and on no others. False if some still must. */
async function stopWaiting(world: World, machines: readonly Machine[]) {
  let isOver = true;
  for (const machine of machines) {
    const gaps = ownPendingRefill(machine.node.parts);
    if (!gaps) continue;
    isOver = false;
    const callers = machines.filter((other) => world.upstream.get(twinOf(world, other))?.key === machine.key);
    const isHopeless = !callers.some(({ key }) => gaps.awaited.includes(key.fingerprint));
    // Whether a node that knew it is left depends on what the others lost.
    if (!isHopeless || (gaps.awaited.length === 0 && world.model.losses < 2 && callers.length > 0)) continue;
    await machine.call("reseed", { giveUp: true });
    world.note("gave up on a member", machine.name);
  }
  return isOver;
}

/** The machine that a clone was made from. */
function twinOf(world: World, machine: Machine) {
  return world.machines.find((other) => other.key === machine.key);
}

async function upgrade(world: World, machine: Machine) {
  machine.halt();
  machine.isOld = false;
  machine.boot();
  world.note("old node upgraded", machine.name);
  // A worker folds in the background, and a command before its first answer.
  await machine.call("status");
  await machine.node.upkeep.running;
}

async function heal(world: World) {
  const { network } = world;
  network.faultRate = 0;
  network.cuts.clear();
  network.resetStalled();
  for (const machine of world.machines) {
    machine.fuse = Infinity;
    world.setSkew(machine, 0);
    if (machine.isRevoked) {
      machine.halt();
      machine.boot = () => {};
    } else if (!machine.node) machine.boot();
  }
  const machines = world.machines.filter((machine) => !machine.isRevoked);
  // An old node must pass on what it cannot read, so it is upgraded only after some syncing.
  const upgradePass = world.chance.below(3);
  const twins = machines.filter((machine) => machines.some((other) => other !== machine && other.key === machine.key));
  for (let pass = 0; pass < HEALING_PASSES; pass++) {
    // Clones share an address, so each has it in turn.
    if (twins.length > 0) world.moveAddress(twins[pass % twins.length]);
    if (pass === upgradePass) for (const machine of machines) if (machine.isOld) await upgrade(world, machine);
    const synced = [];
    for (const machine of pass % 2 === 0 ? machines.toReversed() : machines)
      synced.push(await ask(world, machine, "sync", {}));
    const isDone = synced.every(Boolean) && !machines.some((machine) => machine.isOld) && areLevel(machines);
    // A body that was withheld and then lost keeps a fleet from ever being level.
    const isOver = (isDone || pass >= HEALING_PASSES / 2) && (await stopWaiting(world, machines));
    if (isDone && isOver && pass + 1 >= twins.length) break;
  }
  return machines;
}

/** Returns the history's mix of faults. */
function unsettle(world: World) {
  const { chance, network } = world;
  for (const machine of world.machines) if (chance.happens(0.5)) machine.backup = machine.image();
  network.faultRate = chance.pick([0, 0.02, 0.1]);
  world.withholdsBodies = chance.happens(0.2);
  return faultsFor(world);
}

async function play(world: World) {
  const { chance, timeline } = world;
  const injectFault = unsettle(world);
  const running = [];
  for (let left = chance.pick(STEPS); left > 0; left--) {
    running.push(chance.happens(0.25) ? injectFault() : act(world));
    await timeline.sleep(chance.pick([0, 5, 50, 400]));
    await checkAtomicity(world, chance.pick(world.machines));
  }
  await Promise.all(running);
  world.withholdsBodies = false;
  await checkFleet(world, await heal(world));
}

/** Its pauses are longer, so that leases run out and restored voters come back while faults go on. */
async function playTasks(world: World) {
  const { chance, timeline, claims, machines, members } = world;
  claims.tasks = (await machines[0].call("taskList", {}, { local: true })).results.map(({ id }) => id);
  claims.sets.push(members.length > 0 ? members : [machines[0]]);
  const [injectFault, actOnTasks] = [unsettle(world), taskActsFor(world)];
  const running = [];
  for (let left = chance.pick(TASK_STEPS); left > 0; left--) {
    running.push(chance.happens(0.2) ? injectFault() : actOnTasks());
    await timeline.sleep(chance.pick([0, 0, 5, 50, 50, 400, 400, 2000]));
  }
  await Promise.all(running);
  world.withholdsBodies = false;
  // A voter whose clone runs on is shown another history at every turn, so the clone is retired once it is level.
  const clone = machines.find((machine) => twinOf(world, machine) !== machine);
  if (clone) {
    await heal(world);
    world.moveAddress(twinOf(world, clone));
    machines.splice(machines.indexOf(clone), 1);
    clone.halt();
    clone.boot = () => {};
  }
  await drainTasks(world, async () => (await heal(world)).filter(({ isNarrow }) => !isNarrow));
}

/** One seed gives one history: a fleet, what its agents do, its faults, its healing, and the checks. */
export async function runHistory(seed: number, kind?: "tasks" | "vaults") {
  const world = new World(seed, kind === "tasks");
  try {
    if (kind === "vaults") await playVault(world, LONGEST_HISTORY_MS);
    else {
      await populate(world);
      await world.timeline.run(kind ? playTasks(world) : play(world), LONGEST_HISTORY_MS);
    }
  } catch (error) {
    world.violate(`the history ended early: ${error.stack}`);
  }
  for (const machine of world.machines) machine.node?.parts.store.db.close();
  return world;
}
