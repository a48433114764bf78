import { Crashed, type Machine } from "./machine.js";
import type { Promised } from "./model.js";
import type { World } from "./world.js";

// What the simulated agents do. Each answer that they get goes into the model as a promise.

export const WORKSPACES = ["ops", "ops", "ops", "lab"];
export const PATHS = ["now.md", "inbox.md"];

/** Answers that a fleet with faults may rightly give. Any other is a violation. */
const EXPECTED = new Set([
  "peer_unreachable",
  "not_found",
  "stale_base",
  "key_reused",
  "decision_deferred",
  "wait_for_peer",
]);

const TASK_REFUSALS = new Set(["already_claimed", "lease_lost", "task_closed"]);

/** On a slow link, one frame with this takes three times as long as an answer is waited for. */
const LARGE_META = { padding: "x".repeat(60_000) };

type Answer = Record<string, never>;

/** The result, or the details of a write that is saved but unconfirmed, or undefined. */
export async function ask(world: World, machine: Machine, name: string, input: object, workspace = "ops", caller = {}) {
  // Its agents work in "lab" alone. The commands of its owner name no workspace.
  if (!machine.sees(workspace) && !["sync", "gc"].includes(name)) return undefined;
  try {
    const result = (await machine.call(name, input, { workspace, ...caller })) as Answer;
    world.log(`${machine.name} ${name} ${JSON.stringify(input)} -> ${result.version ?? ""} ${result.copies ?? ""}`);
    return result;
  } catch (error) {
    world.log(`${machine.name} ${name} ${JSON.stringify(input)} failed: ${error.code ?? "crashed"}`);
    if (error.code === "quorum_not_met") {
      world.note("write saved but unconfirmed");
      return { ...error.details, isUnconfirmed: true } as Answer;
    }
    if (name.startsWith("task") && TASK_REFUSALS.has(error.code)) return void world.note(`${name}: ${error.code}`);
    if (world.claims) world.log(`  ${error.message}`);
    if (world.copier && error.message === "The disk is full.") return undefined;
    const isExpected =
      error instanceof Crashed || EXPECTED.has(error.code) || (machine.isRevoked && error.code === "forbidden");
    if (!isExpected) world.violate(`${name} on ${machine.name} failed: ${error.code} ${error.message}`);
    return undefined;
  }
}

/** Where a fresh read must see a write: on the nodes known to have it, on those that dial them, and across a quorum. */
function freshAt(world: World, machine: Machine, answer: Answer) {
  const isConfirmed = world.members.includes(machine) && !answer.isUnconfirmed;
  const holders = isConfirmed
    ? world.members
    : answer.copies > 1 && world.upstream.has(machine)
      ? [machine, world.upstream.get(machine)]
      : [machine];
  return world.machines.filter((reader) => holders.includes(reader) || holders.includes(world.upstream.get(reader)));
}

async function write(world: World, machine: Machine, name: string, input: object, what: Partial<Promised>) {
  const { model } = world;
  const [lossesBefore, wasShutOut] = [model.losses, machine.isShutOut];
  const answer = await ask(world, machine, name, input, what.workspace);
  if (!answer) return undefined;
  const lost = model.losses - lossesBefore;
  const version = what.kind === "document" || what.kind === "append" ? undefined : answer.version;
  const holders = new Set(
    world.machines.filter((other) => !other.node || other.holds(version)).map((other) => other.key),
  );
  if (version && lost === 0 && holders.size < answer.copies)
    world.violate(`${name} claimed ${answer.copies} copies and has ${holders.size}`);
  if (wasShutOut && answer.created && answer.copies > 1 && !model.isFreshnessVoid && model.losses === 1)
    world.violate("a revoked node's write was accepted");
  model.promised.push({
    ...(what as Promised),
    id: what.id ?? answer.id,
    version,
    copies: answer.copies - lost - Number(machine.isRevoked),
    writer: lost > 0 || machine.isRevoked ? undefined : machine,
    freshAt: lost > 0 ? [] : freshAt(world, machine, answer),
    isConfirmed: world.members.includes(machine) && !answer.isUnconfirmed,
  });
  return answer;
}

function someMemory({ chance, model }: World) {
  const memories = model.promised.filter((promised) => promised.kind === "memory");
  // The first few are picked most, so that edits meet.
  return memories.length > 0 ? chance.pick(chance.happens(0.6) ? memories.slice(0, 2) : memories) : undefined;
}

async function remember(world: World, machine: Machine) {
  const { chance } = world;
  const what = { kind: "memory", workspace: chance.pick(WORKSPACES), word: world.newWord() };
  const isLarge = world.machines.some((other) => other.isSlow) && chance.happens(0.25);
  const input = { text: `note ${what.word}`, key: what.word, meta: isLarge ? LARGE_META : undefined };
  const answer = await write(world, machine, "remember", input, what);
  if (answer && !answer.isUnconfirmed && !chance.happens(0.15)) return;
  world.note("call retried");
  await write(world, chance.happens(0.5) ? machine : chance.pick(world.machines), "remember", input, what);
}

async function revise(world: World, machine: Machine) {
  const { id, workspace } = someMemory(world) ?? {};
  if (!id) return;
  const word = world.newWord();
  world.model.wordsOf(id).push(word);
  await write(world, machine, "revise", { id, text: `edit ${word}` }, { kind: "revision", workspace, word });
}

async function forget(world: World, machine: Machine, purge = false) {
  const { id, workspace } = someMemory(world) ?? {};
  if (!id) return;
  world.model.doomed.add(id);
  if (await write(world, machine, "forget", { id, purge }, { kind: purge ? "purge" : "forget", workspace })) {
    world.note(purge ? "memory purged" : "memory forgotten");
  }
}

/** How many write-backs an old node is known to have stored. */
function unreadAt({ model }: World, machine: Machine, workspace: string) {
  if (!machine.isOld || workspace !== "ops") return 0;
  return model.writeBackFrames.filter((frame) => machine.holds(frame)).length;
}

async function readFresh(world: World, machine: Machine) {
  const { model } = world;
  const workspace = world.chance.pick(WORKSPACES);
  const lossesBefore = model.losses;
  const due = model
    .surviving("memory", "forget", "purge")
    .filter((promised) => promised.workspace === workspace && promised.freshAt.includes(machine));
  const unread = unreadAt(world, machine, workspace);
  const answer = await ask(world, machine, "list", { fresh: true, limit: 1000, purpose: "simulation" }, workspace);
  if (answer && unread > 0 && model.losses === lossesBefore) {
    world.note("read said that frames are unread");
    if (answer.freshness.unread < unread) world.violate(`a read on ${machine.name} hid its unread frames`);
  }
  if (!answer || answer.guard?.verdict === "USE_STALE_FALLBACK")
    return world.note(answer ? "fresh read fell back" : "fresh read refused");
  if (model.isFreshnessVoid || model.losses > lossesBefore) return;
  const ids = new Set(answer.results.map((memory) => memory.id));
  for (const { kind, id } of due) {
    const isStale = kind === "memory" ? !ids.has(id) && !model.doomed.has(id) && !model.isBodyWithheld : ids.has(id);
    if (isStale) world.violate(`a fresh read on ${machine.name} missed the ${kind} ${id}`);
  }
  if (due.some((promised) => promised.writer !== machine)) world.note("fresh read saw another node's write");
}

async function baseOf(machine: Machine, path: string) {
  const listed = await machine.call("stateList", {}, { local: true }).catch(() => undefined);
  return listed?.documents.find((document) => document.path === path)?.version;
}

async function writeDocument(world: World, machine: Machine) {
  const [path, word] = [world.chance.pick(PATHS), world.newWord()];
  const input = { path, text: `${word}\n`, base: await baseOf(machine, path) };
  await write(world, machine, "stateWrite", input, { kind: "document", workspace: "ops", id: path, word });
}

async function append(world: World, machine: Machine) {
  const [path, word] = [world.chance.pick(PATHS), world.newWord()];
  const what = { kind: "append", workspace: "ops", id: path, word };
  const answer = await write(world, machine, "stateAppend", { path, text: word, key: word }, what);
  if (!answer || answer.isUnconfirmed)
    await write(world, machine, "stateAppend", { path, text: word, key: word }, what);
}

async function writeBack(world: World, machine: Machine) {
  if (machine.isOld) return;
  const words = [world.newWord(), world.newWord(), world.newWord()];
  const path = `task-${words[0]}.md`;
  world.model.writeBacks.push(words);
  const input = {
    documents: [{ path, text: words[0] }],
    decisions: [{ decision: words[1], rationale: "It was simulated." }],
    memories: [{ text: words[2], subject: "subject" }],
  };
  const what = { kind: "document", workspace: "ops", id: path, word: words[0] };
  const answer = await write(world, machine, "writeBack", input, what);
  if (answer) world.note("write-back");
  if (answer?.version) world.model.writeBackFrames.push(answer.version);
}

async function collect(world: World, machine: Machine) {
  if ((await ask(world, machine, "gc", { force: true }))?.erased > 0) world.note("bodies collected");
}

const ACTS = {
  remember: [28, remember],
  revise: [12, revise],
  forget: [4, forget],
  purge: [2, (world, machine) => forget(world, machine, true)],
  readFresh: [16, readFresh],
  writeDocument: [7, writeDocument],
  append: [7, append],
  writeBack: [3, writeBack],
  collect: [4, collect],
  sync: [4, (world, machine) => ask(world, machine, "sync", {})],
} as const;

const WEIGHTS = Object.fromEntries(Object.entries(ACTS).map(([name, [weight]]) => [name, weight]));

export function act(world: World) {
  // Write-backs are what an old node cannot read.
  const weights = world.machines.some((machine) => machine.isOld) ? { ...WEIGHTS, writeBack: 20 } : WEIGHTS;
  return ACTS[world.chance.weighted(weights)][1](world, world.chance.pick(world.machines));
}
