import type { Machine } from "./machine.js";
import type { World } from "./world.js";

const LOCAL = { local: true };

async function listAll(machine: Machine, kind: string) {
  const pages = ["ops", "lab"].map((workspace) => machine.call("list", { kind, limit: 1000 }, { ...LOCAL, workspace }));
  return (await Promise.all(pages)).flatMap((page) => page.results);
}

/** A write-back is there whole or not at all, at any moment. */
export async function checkAtomicity(world: World, machine: Machine) {
  if (world.model.writeBacks.length === 0 || world.model.isBodyWithheld || !machine.node) return;
  const has = machine.node.parts.store.sql(
    "SELECT 1 FROM bodies JOIN versions USING (slot) WHERE instr(bytes, CAST(? AS BLOB))",
  );
  for (const words of world.model.writeBacks) {
    if (new Set(words.map((word) => has.get(word) !== undefined)).size > 1)
      world.violate(`${machine.name} has part of the write-back ${words}`);
  }
}

async function checkMemories(world: World, machine: Machine, memories) {
  const { model } = world;
  const live = new Map(memories.map((memory) => [memory.id, memory]));
  const mayLackText = model.isBodyWithheld && model.losses > 0;
  for (const { kind, id, workspace, version } of model.surviving("memory", "revision")) {
    if (!machine.holds(version)) world.violate(`${machine.name} has lost the ${kind} ${version}`);
    if (model.doomed.has(id) || mayLackText) continue;
    const memory = live.get(id);
    if (!memory) {
      world.violate(`${machine.name} does not show the memory ${id}`);
      continue;
    }
    if (kind === "memory") continue;
    // An edit is shown, or listed as a conflict, unless a later edit was made knowing of it.
    const { versions } = await machine.call("history", { id }, { ...LOCAL, workspace });
    const isKept =
      [memory, ...memory.conflicts].some((head) => head.version === version) ||
      versions.some((other) => other.parents.includes(version));
    if (!isKept) world.violate(`the edit ${version} has vanished on ${machine.name}`);
  }
  for (const { kind, id } of model.surviving("forget", "purge")) {
    if (live.has(id)) world.violate(`the memory ${id} is alive on ${machine.name} after its ${kind}`);
  }
  if (new Set(memories.map((memory) => memory.text)).size < memories.length)
    world.violate(`${machine.name} shows a memory twice`);
  if (memories.some((memory) => memory.conflicts.length > 0)) world.note("conflict kept");
}

async function checkPurges(world: World, machine: Machine) {
  const { model } = world;
  for (const { id, workspace } of model.surviving("purge")) {
    const words = [
      ...model.wordsOf(id),
      ...model.promised.filter((promised) => promised.id === id).flatMap((promised) => promised.word ?? []),
    ];
    const stored = machine.node.parts.store.sql("SELECT 1 FROM bodies WHERE instr(bytes, CAST(? AS BLOB))");
    const { results } = await machine.call("recall", { query: words.join(" "), limit: 200 }, { ...LOCAL, workspace });
    if (words.some((word) => stored.get(word)) || results.some((result) => result.id === id)) {
      world.violate(`${machine.name} still has text of the purged memory ${id}`);
    }
  }
}

async function checkDocuments(world: World, machine: Machine, documents) {
  const { model } = world;
  if (model.isBodyWithheld && model.losses > 0) return;
  for (const { id: path, word } of model.surviving("document", "append")) {
    const document = documents.find((candidate) => candidate.subject === path);
    const { versions } = document ? await machine.call("history", { id: document.id }, LOCAL) : { versions: [] };
    const shown = [document ?? { text: "" }, ...(document?.conflicts ?? [])].map((head) => head.text).join("\n");
    if (shown.split(word).length > 2 && model.losses === 0)
      world.violate(`${word} is twice in ${path} on ${machine.name}`);
    // Only a version that a later write was based on may have left the text, and only such a one may be collected.
    const isInHistory = versions.some(
      (version) => !version.current && (version.text === null || version.text.includes(word)),
    );
    if (!shown.includes(word) && !isInHistory)
      world.violate(`${word} is not in ${path}, its conflicts or its history on ${machine.name}`);
  }
  if (documents.some((document) => document.conflicts.length > 0)) world.note("document conflict kept");
}

async function checkObligations(world: World, machine: Machine) {
  const list = async () => (await machine.call("obligations", { limit: 1000 }, LOCAL)).results;
  // Behind a quorum only a catch-up that reaches all of it counts, and the last one may have met a peer still healing.
  if ((await list()).some(({ state }) => state === "pending")) await machine.call("sync");
  const results = await list();
  for (const { id, state } of results) {
    if (state === "pending") world.violate(`the obligation ${id} was not run again on ${machine.name}`);
    else world.note(`obligation ${state}`);
  }
}

/** It has all of its workspace, and nothing of another. */
async function checkNarrow(world: World, machine: Machine, hub: Machine) {
  const [own, all] = [(await machine.call("status")).workspaces, (await hub.call("status")).workspaces];
  const digestsOf = (workspaces) => workspaces.map(({ name, digest }) => `${name} ${digest}`).join();
  if (digestsOf(own) !== digestsOf(all.filter(({ name }) => machine.sees(name))))
    world.violate(`${machine.name} has ${digestsOf(own)}, which is not what its grant covers`);
}

/** Compares a healed fleet with the model. */
export async function checkFleet(world: World, machines: readonly Machine[]) {
  let first: string | undefined;
  for (const machine of machines.filter(({ isNarrow }) => isNarrow)) await checkNarrow(world, machine, machines[0]);
  for (const machine of machines.filter(({ isNarrow }) => !isNarrow)) {
    const [memories, documents] = [await listAll(machine, "memory"), await listAll(machine, "document")];
    const { workspaces, events, pending, awaited, unread } = await machine.call("status");
    const seen = JSON.stringify([workspaces, memories, documents]);
    if (first === undefined) {
      // The others must read exactly as this one does.
      await checkMemories(world, machine, memories);
      await checkDocuments(world, machine, documents);
      first = seen;
    }
    if (seen !== first) world.violate(`${machine.name} differs from ${machines[0].name}`);
    await checkPurges(world, machine);
    await checkAtomicity(world, machine);
    await checkObligations(world, machine);
    if (awaited.length > 0) world.violate(`${machine.name} still waits for ${awaited[0].name}`);
    if (unread > 0) world.violate(`${machine.name} still has ${unread} frames unread`);
    if (pending > 0) world.violate(`${machine.name} still has ${pending} frames pending`);
    for (const type of new Set(events.map((event) => event.type))) world.note(`event ${type}`);
    if (
      events.some((event) => event.type === "history_changed") &&
      world.model.losses === 0 &&
      !world.model.isFreshnessVoid
    ) {
      world.violate(`${machine.name} saw a history change where there was none`);
    }
  }
}
