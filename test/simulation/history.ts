import { act, ask } from "./agents.js";
import { checkAtomicity, checkFleet, digestsOf } from "./checks.js";
import { faultsFor } from "./faults.js";
import { populate } from "./fleets.js";
import { World } from "./world.js";

/** Many short histories find more than a few long ones, for the same time. */
const STEPS = [12, 12, 20, 20, 40];
const HEALING_PASSES = 8;
const LONGEST_HISTORY_MS = 3_600_000;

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
  ...["obligation closed", "obligation diverged"],
];

async function heal(world: World) {
  const { network } = world;
  network.faultRate = 0;
  network.cuts.clear();
  network.resetStalled();
  for (const machine of world.machines) {
    machine.fuse = Infinity;
    machine.skewMs = 0;
    if (machine.isRevoked) {
      machine.halt();
      machine.boot = () => {};
    } else if (!machine.node) machine.boot();
  }
  const machines = world.machines.filter((machine) => !machine.isRevoked);
  const twins = machines.filter((machine) => machines.some((other) => other !== machine && other.key === machine.key));
  for (
    let pass = 0, quiet = 0;
    pass < HEALING_PASSES * Math.max(twins.length, 1) && quiet < Math.max(twins.length, 1);
    pass++
  ) {
    // Clones share an address, so each has it in turn.
    if (twins.length > 0) world.moveAddress(twins[pass % twins.length]);
    let moved = 0;
    for (const machine of machines) {
      const synced = await ask(world, machine, "sync", {});
      moved += synced ? synced.pushed + synced.pulled + Number(synced.reseeded) : 1;
    }
    const states = await Promise.all(
      machines.map(async (machine) => `${await digestsOf(machine)}${(await machine.call("status")).unavailable}`),
    );
    quiet = moved === 0 && new Set(states).size === 1 ? quiet + 1 : 0;
  }
  return machines;
}

async function play(world: World) {
  const { chance, timeline, network } = world;
  for (const machine of world.machines) if (chance.happens(0.5)) machine.backup = machine.image();
  network.faultRate = chance.pick([0, 0.02, 0.1]);
  world.withholdsBodies = chance.happens(0.2);

  const injectFault = faultsFor(world);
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

/** One seed gives one history: a fleet, what its agents do, its faults, its healing, and the checks. */
export async function runHistory(seed: number) {
  const world = new World(seed);
  try {
    await populate(world);
    await world.timeline.run(play(world), LONGEST_HISTORY_MS);
  } catch (error) {
    world.violate(`the history ended early: ${error.stack}`);
  }
  for (const machine of world.machines) machine.node?.parts.store.db.close();
  return world;
}
