import { profileOf } from "../../src/features/maintenance/profile.js";
import { LIMITS } from "../../src/limits.js";
import { saveSetting } from "../../src/store/settings.js";
import { PATHS } from "./agents.js";
import { Machine } from "./machine.js";
import { SLOW_SCALE } from "./network.js";
import { RETENTION_MS, World } from "./world.js";

interface Shape {
  topology: string;
  /** For each node after the founder, the number of the node that invites it. */
  inviters: number[];
  /** The first `size` nodes dial each other. */
  quorum?: { size: number; writes: number };
  /** The number of an admin whose grant covers only the workspace "lab". */
  narrow?: number;
}

const SHAPES: Shape[] = [
  { topology: "hub", inviters: [0, 0] },
  { topology: "hub", inviters: [0, 0] },
  { topology: "hub", inviters: [0, 0, 0] },
  { topology: "hub", inviters: [0, 0, 0], narrow: 3 },
  { topology: "chain", inviters: [0, 1] },
  { topology: "chain", inviters: [0, 1, 2] },
  { topology: "mesh", inviters: [0, 0], quorum: { size: 3, writes: 2 } },
  { topology: "mesh", inviters: [0, 0], quorum: { size: 3, writes: 2 } },
  { topology: "mesh", inviters: [0, 0, 1], quorum: { size: 3, writes: 2 } },
  { topology: "mesh", inviters: [0, 0], quorum: { size: 3, writes: 3 } },
  { topology: "mesh", inviters: [0, 0, 0], quorum: { size: 4, writes: 3 } },
];
/** Meshes come twice, since only they have several voters. */
const TASK_SHAPES = [...SHAPES, ...SHAPES.filter(({ quorum }) => quorum)];
const SET_UP_MS = 10_000;

function add(world: World, machine: Machine) {
  world.machines.push(machine);
  world.network.addresses.set(machine.address, machine);
  machine.boot();
}

/** Founds a fleet with the real invite, join and config, on a network without faults. */
async function found(world: World, { inviters, quorum, narrow }: Shape) {
  const { machines } = world;
  for (let count = 0; count <= inviters.length; count++) add(world, new Machine(world, `n${count}`, false));
  for (const [index, inviter] of inviters.map((number) => machines[number]).entries()) {
    saveSetting(inviter.node.parts.store, "served", { address: inviter.address, pinned: false });
    const workspaces = index + 1 === narrow ? ["lab"] : undefined;
    const { token } = await inviter.call("invite", { address: inviter.address, admin: true, workspaces });
    await machines[index + 1].call("join", { token });
  }
  // One of the documents is there from the start; the other is created on several nodes at once.
  await machines[0].call("stateWrite", { path: PATHS[1], text: "# Inbox\n", open: true });
  const members = machines.slice(0, quorum?.size ?? 0);
  for (const member of members) {
    const peers = members.filter((other) => other !== member).map((other) => other.address);
    await member.call("configSet", { key: "quorum.peers", value: peers });
    await member.call("configSet", { key: "quorum.writes", value: quorum.writes });
  }
  for (const machine of machines) await machine.call("configSet", { key: "retention", value: `${RETENTION_MS}ms` });
  for (const machine of [...machines, ...machines]) await machine.call("sync");
  if (world.claims) {
    for (const title of ["one", "two", "three"]) await machines[0].call("taskAdd", { title });
    // The voters follow the founder's quorum.
    const { voters } = await machines[0].call("voters");
    if (voters.length !== (quorum?.size ?? 1)) throw new Error("the voters did not follow the quorum");
    for (const machine of [...machines, ...machines]) await machine.call("sync");
  }
  return machines.map((machine) => ({
    name: machine.name,
    key: machine.key,
    image: machine.image(),
    profile: profileOf(machine.node.parts),
  }));
}

const SIZE_LIMITS = ["batchBytes", "batchFirstBytes", "batchLeastBytes", "peerProgressBytes"];
const founded = new Map<Shape, Awaited<ReturnType<typeof found>>>();
// A simulated home has one process, so there are no commits by others to look for.
const USUAL_LIMITS = { ...LIMITS, changePollMs: 60_000, taskLeaseMostMs: 8000 };

/** Fills a world with a fleet of some shape. Each shape is founded once a run, from a seed of its own, and then copied. */
export async function populate(world: World) {
  const { chance, machines } = world;
  const shape = chance.pick(world.claims ? TASK_SHAPES : SHAPES);
  if (!founded.has(shape)) {
    Object.assign(LIMITS, USUAL_LIMITS);
    const workshop = new World(-1 - SHAPES.indexOf(shape), world.claims !== undefined);
    founded.set(shape, await workshop.timeline.run(found(workshop, shape), SET_UP_MS));
  }
  world.note(`${shape.topology} topology`);
  world.timeline.nowMs = SET_UP_MS;
  // Small batches make a short history cross the boundaries that a long one would.
  Object.assign(LIMITS, USUAL_LIMITS, {
    ...chance.pick([{ batchFrames: 1 }, { batchFrames: 3, pieceFrames: 2, lightCost: 4 }, { pieceFrames: 3 }]),
    unacknowledgedFrames: chance.pick([2, 64]),
  });
  // The last node is an edge in every shape but the meshes that have none.
  const last = shape.inviters.length;
  const slow = last >= (shape.quorum?.size ?? 0) && chance.happens(0.12) ? last : undefined;
  if (slow) for (const limit of SIZE_LIMITS) LIMITS[limit] /= SLOW_SCALE;
  const old = chance.happens(0.12) ? chance.below(last + 1) : undefined;
  for (const [index, { name, key, image, profile }] of founded.get(shape).entries()) {
    const machine = new Machine(world, name, chance.happens(0.35), key, image);
    const traits = { profile, isSlow: index === slow, isOld: index === old, isNarrow: index === shape.narrow };
    add(world, Object.assign(machine, traits));
  }
  world.members.push(...machines.slice(0, shape.quorum?.size ?? 0));
  for (const [index, inviter] of shape.inviters.entries()) {
    if (!world.members.includes(machines[index + 1])) world.upstream.set(machines[index + 1], machines[inviter]);
  }
}
