// What the simulated holders of tasks do, and the admins who change the voters.
import { LIMITS } from "../../src/limits.js";
import { ask } from "./agents.js";
import { useOldBackup } from "./faults.js";
import { EPOCH_MS, type Machine } from "./machine.js";
import type { World } from "./world.js";

/** A session on a machine. It makes one call at a time, and outlives its node's crashes and restores. */
export class Claimant {
  isBusy = false;
  /** The task that it last got, even if that lease has long run out. */
  task: string | undefined;
  /** A finish that it has yet to see confirmed. */
  private unconfirmed: { call: string; result: string } | undefined;
  private readonly holder: string;

  constructor(
    private readonly world: World,
    readonly machine: Machine,
    session: string,
  ) {
    this.holder = `${machine.name}/${session}`;
  }

  private async ask(call: string, input: object) {
    const { world, machine, holder } = this;
    const began = world.claims.next();
    const answer = await ask(world, machine, call, input, "ops", { session: holder });
    return { answer, grant: { call, holder, machine, began, ended: world.claims.next() } };
  }

  private async lease(call: string, id: string | undefined) {
    const { world, machine } = this;
    const { skewMs } = machine;
    const { answer, grant } = await this.ask(call, { id, lease: `${world.chance.pick([1, 1, 2, 4, 8])}s` });
    if (!answer?.expiresAt) return false;
    const [task, fence] = [answer.task?.id ?? answer.id, answer.fence];
    const untilMs = Date.parse(answer.expiresAt) - EPOCH_MS - skewMs;
    world.note(call === "taskClaim" ? "task claimed" : "lease renewed", `${this.holder} ${task} ${fence}`);
    world.claims.addLease({ ...grant, task, fence, fromMs: world.trueMs(), untilMs });
    if (task !== this.task) this.unconfirmed = undefined;
    this.task = task;
    return true;
  }

  claim(id: string | undefined) {
    return this.lease("taskClaim", id);
  }

  async renew() {
    if (!(await this.lease("taskRenew", this.task)) && this.world.chance.happens(0.5)) this.task = undefined;
  }

  async release() {
    const { world, task: id } = this;
    for (const lease of world.claims.leases)
      if (lease.task === id && lease.holder === this.holder) lease.untilMs = Math.min(lease.untilMs, world.trueMs());
    this.task = undefined;
    if ((await this.ask("taskRelease", { id })).answer) world.note("task released");
  }

  async finish() {
    const { world, task } = this;
    const isRepeat = this.unconfirmed !== undefined;
    this.unconfirmed ??= { call: world.chance.happens(0.8) ? "taskDone" : "taskFail", result: world.newWord() };
    const { call, result } = this.unconfirmed;
    const { answer, grant } = await this.ask(call, { id: task, [call === "taskDone" ? "result" : "reason"]: result });
    if (answer?.isUnconfirmed) return world.note("finish saved but unconfirmed", this.holder);
    if (answer) {
      world.note(isRepeat ? "finish confirmed by a repeat" : "finish confirmed", this.holder);
      world.claims.addFinish({ ...grant, task, result });
    }
    if (answer || world.chance.happens(0.5)) [this.task, this.unconfirmed] = [undefined, undefined];
  }

  async act(chosen?: "claim" | "renew" | "finish", id = this.task) {
    const { chance, claims } = this.world;
    const weights = { claim: 2, renew: 4, release: 3, finish: this.unconfirmed ? 12 : 2 };
    const deed = chosen ?? (this.task ? chance.weighted(weights) : "claim");
    // The first task that may be open is picked most, so that claims meet.
    const open = claims.tasks.find((id) => !claims.finishes.some(({ task }) => task === id));
    this.isBusy = true;
    await this[deed](id ?? chance.pick([open, open, open, chance.pick(claims.tasks), undefined]));
    this.isBusy = false;
  }
}

async function setVoters(world: World, admin: Machine, set: Machine[], force = false) {
  world.claims.sets.push(set);
  if (force) world.claims.excuse("force");
  const answer = await ask(world, admin, "votersSet", { nodes: set.map(({ key }) => key.fingerprint), force });
  world.note(answer ? (force ? "voters forced" : "voters changed") : "change of voters failed", admin.name);
  return answer;
}

/** Voters that can reach each other: some of the mesh, or else one node that others dial. */
function someVoters({ chance, members, upstream }: World) {
  const some = chance.happens(0.3) ? members : members.filter(() => chance.happens(0.7));
  return some.length > 0 ? some : [chance.pick(members.length > 0 ? members : [...upstream.values()])];
}

/** For long enough that what it writes now comes after another holder's finish. */
function cutOff({ machines, network, timeline }: World, machine: Machine) {
  const cuts = machines.flatMap(({ name }) => [`${machine.name}>${name}`, `${name}>${machine.name}`]);
  for (const cut of cuts) network.cuts.add(cut);
  timeline.after(LIMITS.taskLeaseMostMs, () => cuts.map((cut) => network.cuts.delete(cut)));
}

/** A holder whose lease has just run out goes on, while another claims the task. */
async function race(world: World, holder: Claimant, rival: () => Claimant) {
  const { chance, claims, timeline } = world;
  const { task } = holder;
  holder.isBusy = true;
  // A clock that jumped during the claim makes its end look far off.
  const leftMs = claims.leases.findLast((lease) => lease.task === task).untilMs - world.trueMs();
  await timeline.sleep(Math.min(Math.max(leftMs, 0), LIMITS.taskLeaseMostMs) + 30);
  if (chance.happens(0.3)) cutOff(world, holder.machine);
  const late = timeline.sleep(chance.below(30)).then(() => holder.act(chance.pick(["renew", "finish"])));
  const other = rival();
  await Promise.all([late, other.act("claim", task)]);
  if (other.task === task && !other.isBusy && chance.happens(0.5)) await other.act("finish");
}

/** The voters all lose power, or one is restored, and then another claims the task that was leased last. */
async function ambush(world: World, rival: () => Claimant) {
  const { chance, claims, timeline } = world;
  const voters = claims.sets.at(-1);
  if (chance.happens(0.4)) useOldBackup(world, chance.pick(voters));
  else {
    for (const voter of voters) if (voter.node) world.crash(voter, "voters lost power");
    await timeline.sleep(1600);
  }
  await rival().act("claim", claims.leases.at(-1)?.task);
}

/** One history's acts. Only some histories change their voters, and fewer force it. */
export function taskActsFor(world: World) {
  const { chance } = world;
  const claimants: Claimant[] = [];
  const weights = {
    ...{ work: 70, race: 10, ambush: chance.pick([0, 8]), read: 4, sync: 3 },
    ...{ change: chance.pick([0, 8]), cancel: chance.pick([0, 0, 1]) },
  };
  const mayForce = chance.happens(0.15);
  return () => {
    const machine = chance.pick(world.machines.filter(({ isNarrow }) => !isNarrow));
    const holder = () => chance.pick([...claimants.filter(({ isBusy, task }) => task && !isBusy), undefined]);
    const newcomer = () => {
      const idle = claimants.find((one) => one.machine === machine && !one.task && !one.isBusy);
      if (!idle) claimants.push(new Claimant(world, machine, `s${claimants.length}`));
      return idle ?? claimants.at(-1);
    };
    const acts = {
      work: () => ((chance.happens(0.6) && holder()) || newcomer()).act(),
      race(one = holder()) {
        return one && race(world, one, newcomer);
      },
      ambush: () => ambush(world, newcomer),
      read: () => ask(world, machine, "taskList", {}),
      sync: () => ask(world, machine, "sync", {}),
      change: () => setVoters(world, machine, someVoters(world), mayForce && chance.happens(0.3)),
      cancel: () => ask(world, machine, "taskCancel", { id: chance.pick(world.claims.tasks) }),
    };
    return acts[chance.weighted(weights)]();
  };
}

/** What an admin does about the problems that `voters` shows: finish a change, or force one if a majority is lost. */
async function repairVoters(world: World, machines: Machine[], mayForce: boolean) {
  const { claims, model } = world;
  // The last machine dials, or reaches, every node that can be a voter.
  const admin = machines.at(-1);
  const { voters = [], needed } = (await ask(world, admin, "voters", {})) ?? {};
  const count = (words: string) => voters.filter(({ problem }) => problem?.includes(words)).length;
  const hasLostData = model.losses > 0 || claims.excuses.some(({ kind }) => kind !== "clock");
  if (mayForce && hasLostData && count("has lost data") >= needed) {
    world.note("majority of voters lost");
    await setVoters(world, admin, claims.sets.at(-1), true);
  } else if (count("is not finished") > 0) {
    if (await setVoters(world, admin, claims.sets.at(-1))) world.note("change of voters finished later");
    else if (mayForce && hasLostData) await setVoters(world, admin, claims.sets.at(-1), true);
  }
}

const DRAINING_ROUNDS = 6;

/** On a healed fleet, every task must come to an end, and every node must show the one that was confirmed. */
export async function drainTasks(world: World, heal: () => Promise<Machine[]>) {
  const { claims, model } = world;
  const listOn = async (machine: Machine) => (await machine.call("taskList", {}, { local: true })).results;
  const unfinished = (tasks) => tasks.filter(({ state }) => state === "open" || state === "claimed");
  let machines = await heal();
  for (let round = 0; round < DRAINING_ROUNDS && unfinished(await listOn(machines[0])).length > 0; round++) {
    if (round > 0) {
      // Leases run out, and voters that are unsure copy the others.
      await world.timeline.sleep(LIMITS.taskLeaseMostMs);
      for (const machine of machines) if (claims.mayVote(machine)) await ask(world, machine, "voters", {});
      await repairVoters(world, machines, round > 2);
    }
    const claimant = new Claimant(world, round % 2 === 0 ? world.chance.pick(machines) : machines.at(-1), "last");
    for (const { id } of unfinished(await listOn(machines[0]))) if (await claimant.claim(id)) await claimant.finish();
    // The voters may know of a finish whose every copy is gone. The manual says to cancel such a task.
    for (const { id } of round === DRAINING_ROUNDS - 1 && model.losses > 0 ? unfinished(await listOn(machines[0])) : [])
      if (claims.finishes.some(({ task }) => task === id)) await ask(world, machines[0], "taskCancel", { id });
    machines = await heal();
  }
  // The only copy of an end's text may be gone.
  if (model.isBodyWithheld && model.losses > 0) return;
  // Every machine had the tasks at the start, and each may have lost its disk or left since, halfway through a refill.
  const surviving =
    model.losses >= world.machines.length ? (await listOn(machines[0])).map(({ id }) => id) : claims.tasks;
  for (const machine of machines) {
    const tasks = await listOn(machine);
    if (tasks.length !== surviving.length) world.violate(`${machine.name} shows ${tasks.length} tasks`);
    for (const { id } of unfinished(tasks)) world.violate(`the task ${id} is not finished on ${machine.name}`);
    for (const finish of claims.finishes.filter(({ task }) => surviving.includes(task))) {
      const { result } = tasks.find(({ id }) => id === finish.task);
      if (result !== finish.result && !claims.isForgotten(finish, { ...finish, ended: Infinity }))
        world.violate(`${machine.name} shows ${result} for ${finish.task}, not the confirmed ${finish.result}`);
    }
    if (tasks.some(({ late }) => late.length > 0)) world.note("late end kept");
  }
}
