// What a release is made to store, and the questions that show it all again. The fixture is made with these too.
import assert from "node:assert/strict";
import type { CliHome } from "../../../scripts/fleet/home.js";
import type { Json } from "../../../scripts/fleet/processes.js";
import { waitFor } from "../../../scripts/fleet/stage.js";

export const PURGED_TEXT = "The door code is quokka-wombat.";
export const KEYED_WRITE = { text: "The freeze ends on Monday.", subject: "releases", key: "freeze-1" };
export const LEAD = { agent: "lead", workspace: "ops", session: "run-1", local: true };

const QUERIES = ["VPN", "Überweisung", "東京", "gateway"];

/** Every kind of record and of change, from `one`, with conflicts against `other`. Ends with both synced. */
export async function writeEveryKind(one: Json, other: Json, sync: () => Promise<unknown>, workspace = "ops") {
  const lead = one.as({ ...LEAD, workspace });
  const tester = one.as({ ...LEAD, workspace, agent: "tester" });
  const far = other.as({ ...LEAD, workspace, session: "run-2" });
  const note = (text: string, more = {}) => lead.remember({ text, subject: "staging", ...more });

  await note("Staging deploys need the VPN.", { tags: ["network", "deploy"], pin: true, meta: { ticket: [118] } });
  await note("Die Überweisung für 東京 ist raus. 🎉", { subject: "Zoë", at: "2024-02-29T12:00:00+01:00" });
  await note("NEEDS-RESPONSE: who renews the certificate?", { expires: "3650d" });
  await lead.remember(KEYED_WRITE);
  await lead.revise({ id: (await note("Builds take 14 minutes.")).id, text: "Builds take 6 minutes.", tags: ["ci"] });
  const forgotten = await note("The old runner is in rack 4.");
  await lead.forget({ id: forgotten.id });
  const restored = await note("Backups run at night.");
  await lead.forget({ id: restored.id });
  await lead.restore({ id: restored.id });
  const purged = await note(PURGED_TEXT);
  const disputed = await note("The canary gets 5% of traffic.");
  await lead.import({
    records: ["Logs are kept a week.", "Alerts go to the pager."].map((text) => ({ text, subject: "ops" })),
  });

  await lead.stateInit({ governor: "lead", deciders: ["architect"] });
  const write = (path: string, text: string, more = {}) => lead.stateWrite({ path, text, ...more });
  const now = await write("now.md", "Task 118");
  const merged = await write("merged.md", "Before");
  await write("inbox.md", "# Inbox", { open: true });
  await tester.stateAppend({ path: "inbox.md", text: "- Deploys time out." });
  await write("risks.md", "None yet");
  const propose = (text: string) => tester.statePropose({ path: "risks.md", text, reason: "Seen in staging" });
  await lead.stateAccept({ id: (await propose("The disk fills up")).id });
  await lead.stateDecline({ id: (await propose("Nothing can go wrong")).id });
  await propose("The disk fills up, and the queue stalls");
  await write("handed-over.md", "For the tester");
  await lead.stateTransfer({ path: "handed-over.md", owner: "tester" });
  await write("deleted.md", "A plan that was dropped");
  await lead.stateDelete({ path: "deleted.md" });
  const first = await lead.decide({
    decision: "Time out after 20 minutes",
    rationale: "Cold builds",
    alternatives: ["Cache"],
  });
  await lead.decide({ decision: "Time out after 8 minutes", rationale: "Cached now", supersedes: [first.label] });
  await lead.writeBack({
    documents: [{ path: "inbox.md", text: "- Task 117 is done.", append: true }],
    decisions: [{ decision: "Retry once", rationale: "Calls get dropped" }],
    memories: [{ text: "The gateway drops calls at 15 s.", subject: "network" }],
  });
  await sync();

  for (const [side, agent] of Object.entries({ near: lead, far })) {
    await agent.revise({ id: disputed.id, text: `The canary is ${side}.` });
    await agent.stateWrite({ path: "now.md", text: `Task 119, ${side}`, base: now.version });
    await agent.stateWrite({ path: "merged.md", text: `After, ${side}`, base: merged.version });
    await agent.stateAppend({ path: "inbox.md", text: `- From the ${side} side.` });
    await agent.decide({ decision: `Deploy from the ${side} side`, rationale: "Both took one number" });
  }
  await lead.forget({ id: purged.id, purge: true });
  await sync();
  const [{ version }] = (await far.stateRead({ paths: ["merged.md"], fresh: false })).documents;
  await far.stateResolve({ path: "merged.md", text: "After, both", base: version });
  await sync();
  assert.equal((await lead.get({ id: disputed.id })).conflicts.length, 1);
  return { forgotten: forgotten.id, purged: purged.id };
}

/** A hub and an edge that has everything a home can hold. Both are closed, and the edge has an unsent write. */
export async function fillFleet(library: Json, hubHome: CliHome, edgeDir: string) {
  let served = await hubHome.serve();
  const hub = await library.open({ home: hubHome.dir, worker: false });
  const edge = await library.open({ home: edgeDir, worker: false });
  try {
    await edge.as({ ...LEAD, workspace: "personal" }).remember({ text: "My desk is by the window.", subject: "me" });
    await edge.join({ token: (await hub.invite({ admin: true })).token, name: "laptop", keepLocal: ["personal"] });
    const ids = await writeEveryKind(edge, hub, () => edge.sync());
    await edge.configSet({ key: "retention", value: "90d" });
    await edge.configSet({ key: "preflight.folders", value: ["notes"] });
    await edge.policySet({ policy: "wait", maxWait: "90s", for: "deployer" });
    const { token } = await edge.tokenCreate({ agent: "ci", workspaces: ["ops"] });
    await edge.tokenCreate({ agent: "shop", about: "Zoë", readOnly: true, expires: "3650d", rate: 20 });

    // Reads while the hub is away: two will diverge, and one of those is reconciled.
    const readStale = (agent: string) =>
      edge.as({ ...LEAD, agent, local: false }).stateRead({ paths: ["inbox.md"], purpose: `Plan as ${agent}` });
    await served.stop();
    await readStale("planner");
    await readStale("auditor");
    await hub.as(LEAD).stateAppend({ path: "inbox.md", text: "- Written while the edge was away." });
    served = await hubHome.serve("--listen", served.listen);
    await edge.sync();
    const auditor = edge.as({ ...LEAD, agent: "auditor" });
    const diverged = async () => (await auditor.obligations({ state: "diverged" })).results;
    await waitFor("the read to be checked again", async () => (await diverged()).length > 0);
    await auditor.reconcile({ id: (await diverged())[0].id, note: "Nothing was built on it." });
    await served.stop();
    await readStale("tester");

    const { cursor } = await edge.as(LEAD).changes({ after: "0", limit: 1000 });
    const unsent = await edge.as(LEAD).remember({ text: "This one has not left the laptop.", subject: "staging" });
    return { ...ids, unsent: unsent.id, cursor, token, address: served.listen };
  } finally {
    await Promise.all([hub.close(), edge.close()]);
  }
}

/** Plain JSON, without the fields that change from one asking to the next. */
function lasting(answers: object): Json {
  return JSON.parse(JSON.stringify(answers, (key, value) => (/^(freshness|cursor)$/.test(key) ? undefined : value)));
}

/** The answers about a workspace that every node with the same frames must give. */
export async function recordsOf(node: Json, workspace = "ops"): Promise<Json> {
  const reader = node.as({ ...LEAD, workspace });
  const { entries } = await reader.audit({ workspace, limit: 1000 });
  const each = async (kind: string, field: string, ask: (value: string) => Promise<unknown>) => {
    const values = entries.flatMap((entry: Json) => (entry.kind === kind ? (entry[field] ?? []) : []));
    const answers: Json = {};
    for (const value of new Set<string>(values)) answers[value] = await ask(value).catch(({ code }) => ({ code }));
    return answers;
  };
  // A release may rank better than the last, so only the best hit must stay.
  const bestHit = async (query: string) => (await reader.recall({ query })).results[0]?.id ?? null;
  return lasting({
    workspace: (await reader.workspaceList()).results.find(({ name }: Json) => name === workspace),
    list: await reader.list({ limit: 100 }),
    memories: await each("memory", "id", (id) => reader.get({ id })),
    histories: await each("memory", "id", (id) => reader.history({ id })),
    stateList: await reader.stateList(),
    documents: await each("document", "about", (path) => reader.stateRead({ paths: [path], fresh: false })),
    documentHistories: await each("document", "about", (path) => reader.stateHistory({ path })),
    decisions: await reader.decisions(),
    bestHits: await Promise.all(QUERIES.map(bestHit)),
  });
}

/** Those, and the answers about what only this node knows. */
export async function answersOf(node: Json): Promise<Json> {
  const owner = node.as({ local: true });
  const { mode, fingerprint, name, fleet, pending, workspaces, links } = await owner.status();
  const records: Json = {};
  for (const { name: workspace } of workspaces) {
    const reader = node.as({ ...LEAD, workspace });
    records[workspace] = {
      ...(await recordsOf(node, workspace)),
      exported: await reader.export(),
      changes: await reader.changes({ after: "0", limit: 1000 }),
      openLoops: (await reader.openLoops()).totals,
    };
  }
  return lasting({
    status: { mode, fingerprint, name, fleet, pending, workspaces },
    links: links.map(({ address, fingerprint, transport }: Json) => ({ address, fingerprint, transport })),
    records,
    audit: await owner.audit({ limit: 1000 }),
    members: await owner.members(),
    obligations: await owner.obligations({ receipts: true }),
    closedObligations: await owner.obligations({ state: "closed" }),
    policies: await owner.policyShow(),
    tokens: await owner.tokenList(),
    settings: Object.fromEntries((await owner.configList()).results.map(({ key, value }: Json) => [key, value])),
  });
}
