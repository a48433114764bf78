import { strict as assert } from "node:assert";
import { join } from "node:path";
import { Readable } from "node:stream";
import type { OperationName } from "../../src/catalog.js";
import { putDocument } from "../../src/features/documents/document.js";
import type { Operations } from "../../src/index.js";
import type { ImportFormat } from "../../src/workflows/transfer/formats/entry.js";
import { importFrom } from "../../src/workflows/transfer/import.js";
import { AUTHOR, PATH, SUBJECT, TOPIC, type World } from "./world.js";

/** Runs the part of a probe that counts. */
export type Timed = <Result>(work: () => Promise<Result>) => Promise<Result>;

/** Prepares a fresh copy of a world, makes one timed call, and returns whether its answer was right. */
export type Probe = (world: World, timed: Timed) => Promise<unknown>;

const path = PATH;

async function documentIn(call: Operations) {
  const [document] = (await call.stateRead({ paths: [path] })).documents;
  assert(document);
  return document;
}

/** Some edits are refused while a document has a conflict. */
async function resolved({ call, focus }: World): Promise<string> {
  const { conflicts, version } = await documentIn(call);
  return conflicts.length > 0 ? (await call.stateResolve({ path, text: focus.page })).version : version;
}

const propose = ({ call, focus }: World) => call.statePropose({ path, text: `Proposed\n${focus.page}` });

const added = ({ call }: World) => call.taskAdd({ title: "Rotate the keys" });

async function claimed(world: World): Promise<{ id: string }> {
  const { id } = await added(world);
  await world.call.taskClaim({ id });
  return { id };
}

const sent = (world: World) => world.as({ agent: "lead" }).send({ text: "Please review", to: [AUTHOR.agent] });

async function joined(world: World) {
  const { edge, token, url } = await world.invited();
  return { edge, url, ...(await edge.join({ token, name: "edge" })) };
}

/** A workspace that a fleet shares cannot enter a vault. */
async function vaulted(world: World) {
  const isShared = (await world.call.members()).results.length > 1;
  const call = world.as(isShared ? { workspace: "own" } : {});
  if (isShared) await call.workspaceSet({ name: "own", local: true });
  await call.remember({ text: "Kept in a vault" });
  return call.vaultCreate({ location: join(world.dir, "vault") });
}

async function digestsOf(call: Operations): Promise<string> {
  return (await call.status()).workspaces.map(({ digest }) => digest).join();
}

const agree = async (a: Operations, b: Operations): Promise<boolean> => (await digestsOf(a)) === (await digestsOf(b));

/** Operations that carry, index or return the text of a record. */
const WITH_TEXT = {
  remember: async ({ call, focus: { text, tags, meta } }, timed) =>
    (await timed(() => call.remember({ text: `New ${text}`, tags, meta, similar: true }))).created,
  revise: async ({ call, focus: { memory: id, text, tags, meta } }, timed) =>
    (await timed(() => call.revise({ id, text: `Revised ${text}`, tags, meta }))).created,
  get: async ({ call, focus }, timed) => (await timed(() => call.get({ id: focus.memory }))).text.includes(TOPIC),
  list: async ({ call, focus }, timed) => (await timed(() => call.list({ tag: focus.tags }))).total > 0,
  forget: async ({ call, focus }, timed) => (await timed(() => call.forget({ id: focus.memory, purge: true }))).created,
  import: async ({ call, focus: { text, tags, meta } }, timed) =>
    (await timed(() => call.import({ records: [{ text: `Imported ${text}`, tags, meta }] }))).imported === 1,
  importSource: async ({ call }, timed) =>
    (await timed(() => call.importSource({ source: "/notes" }))).files.length === 0,
  async importSettle({ call, focus: { text } }, timed) {
    const [ref = 0] = (await call.import({ records: [{ text }], origins: [{}] })).refs ?? [];
    const saying = (said: number[][]) =>
      call.importSettle({ source: "/a.md", files: [{ path: "/a.md", records: 1, said }], sync: true });
    await saying([[ref, ref]]);
    return (await timed(() => saying([]))).retired === 1;
  },
  importTurns: async ({ call, focus }, timed) =>
    (await timed(() => call.importTurns({ turns: [{ asked: focus.text, agent: "coder", session: "past" }] })))
      .imported === 1,
  export: async ({ call }, timed) => (await timed(() => call.export())).records.length >= 3,
  recall: async ({ call, focus }, timed) => (await timed(() => call.recall({ query: focus.query }))).results.length > 0,
  episodeAdd: async ({ call, focus }, timed) => (await timed(() => call.episodeAdd({ asked: focus.text }))).created,
  capture: async ({ call, focus }, timed) => (await timed(() => call.capture({ messages: focus.text }))).created,
  async extractorRun(world, timed) {
    await world.call.configSet({ key: "extractor.url", value: await world.extractor() });
    await world.call.capture({ messages: world.focus.text });
    return (await timed(() => world.call.extractorRun())).memories === 1;
  },
  async sessions({ call, focus }, timed) {
    await call.episodeAdd({ asked: focus.text });
    return (await timed(() => call.sessions())).results.length === 1;
  },
  workspacePersonal: async ({ call }, timed) => (await timed(() => call.workspacePersonal())).name === "personal",
  workspaceMerge: async ({ call }, timed) =>
    (await timed(() => call.workspaceMerge({ from: AUTHOR.workspace, into: "merged" }))).moved >= 3,
  review: async ({ call }, timed) =>
    (await timed(() => call.review())).groups.every(({ memories }) => memories.length > 1),
  changes: async ({ call }, timed) =>
    (await timed(() => call.changes({ after: "0", limit: 1000 }))).results.length >= 3,
  async embeddingsRun(world, timed) {
    await world.call.embeddingsOn({ url: await world.embedder(), model: "lengths" });
    const { pending, failed } = await timed(() => world.call.embeddingsRun());
    return pending + failed === 0;
  },
  async stateRead(world, timed) {
    await propose(world);
    return (await timed(() => world.call.stateRead({ paths: [path] }))).proposals.at(-1)?.diff.includes(path);
  },
  async stateWrite({ call, focus }, timed) {
    const base = (await documentIn(call)).version;
    return (await timed(() => call.stateWrite({ path, text: `Written\n${focus.page}`, base }))).created;
  },
  async stateAppend({ call }, timed) {
    await timed(() => call.stateAppend({ path, text: "One more line" }));
    return (await documentIn(call)).text.endsWith("\nOne more line");
  },
  statePropose: async (world, timed) => (await timed(() => propose(world))).created,
  decide: async ({ call, focus }, timed) =>
    (await timed(() => call.decide({ decision: `Keep ${focus.text}`, rationale: "It works" }))).related.length > 0,
  preflight: async ({ call }, timed) => (await timed(() => call.preflight())).artifacts.length > 0,
  brief: async ({ call }, timed) => (await timed(() => call.brief())).text.length > 0,
  audit: async ({ call }, timed) => (await timed(() => call.audit())).entries.every(({ about }) => about !== null),
  verify: async ({ call }, timed) => (await timed(() => call.verify())).ok,
} satisfies Partial<Record<OperationName, Probe>>;

const OTHERS: Record<Exclude<OperationName, keyof typeof WITH_TEXT>, Probe> = {
  search: async ({ call, focus }, timed) =>
    (await timed(() => call.search({ query: focus.query, ids: true }))).total > 0,
  async forgotten({ call, focus }, timed) {
    await call.forget({ id: focus.memory });
    return (await timed(() => call.forgotten())).results[0]?.id === focus.memory;
  },
  replacements: async ({ call, focus }, timed) =>
    (await timed(() => call.replacements({ id: focus.memory }))).results.length > 0,
  curate: async ({ call, focus }, timed) =>
    (await timed(() => call.curate({ action: "subject", to: "moved", ids: [focus.memory] }))).changed === 1,
  async markerClear({ call }, timed) {
    const text = "PENDING REPLY to the vendor";
    const { id } = await call.remember({ text });
    await timed(() => call.markerClear({ kind: "memory", source: id, line: 1, text }));
    return (await call.get({ id })).text === "~~PENDING REPLY~~ to the vendor";
  },
  history: async ({ call, focus }, timed) => (await timed(() => call.history({ id: focus.memory }))).versions[0]?.text,
  forgetAbout: async ({ call, focus }, timed) =>
    (await timed(() => call.forgetAbout({ about: SUBJECT }))).ids.includes(focus.memory),
  async restore({ call, focus }, timed) {
    await call.forget({ id: focus.memory });
    return (await timed(() => call.restore({ id: focus.memory }))).created;
  },

  async embeddingsOn(world, timed) {
    const url = await world.embedder();
    return (await timed(() => world.call.embeddingsOn({ url, model: "lengths" }))).model === "lengths";
  },
  async embeddingsOff(world, timed) {
    await world.call.embeddingsOn({ url: await world.embedder(), model: "lengths" });
    return (await timed(() => world.call.embeddingsOff())).model === null;
  },

  stateInit: async ({ call }, timed) =>
    (await timed(() => call.stateInit({ governor: AUTHOR.agent, template: "ops" }))).created,
  stateList: async ({ call }, timed) => (await timed(() => call.stateList())).documents[0]?.path === path,
  stateHistory: async ({ call }, timed) => (await timed(() => call.stateHistory({ path }))).versions[0]?.text,
  async stateResolve(world, timed) {
    world.write([putDocument(AUTHOR.workspace, { path, text: "A rival", owner: AUTHOR.agent })]);
    await timed(() => world.call.stateResolve({ path, text: "Merged" }));
    return (await documentIn(world.call)).conflicts.length === 0;
  },
  async stateTransfer(world, timed) {
    await resolved(world);
    await timed(() => world.call.stateTransfer({ path, owner: "reviewer" }));
    return (await documentIn(world.call)).owner === "reviewer";
  },
  stateDelete: async ({ call }, timed) => (await timed(() => call.stateDelete({ path }))).created,
  async stateAccept(world, timed) {
    const { id } = await propose(world);
    await timed(() => world.call.stateAccept({ id }));
    return (await documentIn(world.call)).text.startsWith("Proposed");
  },
  async stateDecline(world, timed) {
    const { id } = await propose(world);
    return (await timed(() => world.call.stateDecline({ id }))).created;
  },
  decisions: async ({ call }, timed) => (await timed(() => call.decisions())).results[0]?.label,
  async writeBack({ call, focus: { text } }, timed) {
    const documents = [{ path: "notes/new.md", text }];
    const decisions = [{ decision: "Stop here", rationale: "It is late" }];
    return (await timed(() => call.writeBack({ documents, decisions, memories: [{ text: "Stopped" }] }))).created;
  },

  taskAdd: async (world, timed) => (await timed(() => added(world))).created,
  async taskList(world, timed) {
    const { id } = await added(world);
    return (await timed(() => world.call.taskList({ ready: true }))).results[0]?.id === id;
  },
  async taskGet(world, timed) {
    const held = await claimed(world);
    return (await timed(() => world.call.taskGet(held))).state === "claimed";
  },
  async taskClaim(world, timed) {
    const { id } = await added(world);
    return (await timed(() => world.call.taskClaim())).task?.id === id;
  },
  async taskRenew(world, timed) {
    const held = await claimed(world);
    return (await timed(() => world.call.taskRenew(held))).fence > 0;
  },
  async taskRelease(world, timed) {
    const held = await claimed(world);
    await timed(() => world.call.taskRelease(held));
    return (await world.call.taskGet(held)).ready;
  },
  async taskDone(world, timed) {
    const held = await claimed(world);
    return (await timed(() => world.call.taskDone({ ...held, result: "Rotated" }))).created;
  },
  async taskFail(world, timed) {
    const held = await claimed(world);
    return (await timed(() => world.call.taskFail({ ...held, reason: "No access" }))).created;
  },
  async taskCancel(world, timed) {
    const { id } = await added(world);
    return (await timed(() => world.call.taskCancel({ id }))).created;
  },
  send: async (world, timed) => (await timed(() => sent(world))).created,
  async inbox(world, timed) {
    const { id } = await sent(world);
    return (await timed(() => world.call.inbox())).results[0]?.id === id;
  },
  async inboxAck(world, timed) {
    const { id } = await sent(world);
    await timed(() => world.call.inboxAck({ ids: [id] }));
    return (await world.call.inbox()).total === 0;
  },
  async wait(world, timed) {
    const { id } = await sent(world);
    return (await timed(() => world.call.wait())).events[0]?.id === id;
  },
  async who(world, timed) {
    const { id } = await claimed(world);
    return (await timed(() => world.call.who())).results.some(({ tasks }) => tasks[0]?.id === id);
  },
  voters: async ({ call }, timed) => (await timed(() => call.voters())).voters[0]?.counts,
  async votersSet(world, timed) {
    await world.invited();
    await claimed(world);
    const nodes = [world.node.parts.key.fingerprint];
    return (await timed(() => world.call.votersSet({ nodes }))).voters[0]?.counts;
  },

  workspaceList: async ({ call }, timed) => (await timed(() => call.workspaceList())).results.length > 0,
  workspaceSet: async ({ call }, timed) =>
    (await timed(() => call.workspaceSet({ name: AUTHOR.workspace, governor: "lead" }))).results.length > 0,

  policySet: async ({ call }, timed) => (await timed(() => call.policySet({ policy: "defer" }))).effective,
  policyClear: async ({ call }, timed) => (await timed(() => call.policyClear())).effective === null,
  async policyShow({ call }, timed) {
    await call.policySet({ policy: "defer" });
    return (await timed(() => call.policyShow())).effective;
  },
  guardEvaluate: async ({ call }, timed) =>
    (await timed(() => call.guardEvaluate({ peer: "hub", available: true, nowEpoch: 1 }))).verdict === "PEER_AVAILABLE",
  async obligations(world, timed) {
    await world.readCutOff(1);
    return (await timed(() => world.as({ agent: "reader-0" }).obligations())).total > 0;
  },
  async reconcile(world, timed) {
    await world.readCutOff(1);
    const reader = world.as({ agent: "reader-0" });
    const id = (await reader.obligations()).results[0]?.id ?? "";
    return (await timed(() => reader.reconcile({ id, note: "Checked" }))).state === "closed";
  },
  async openLoops(world, timed) {
    await propose(world);
    return (await timed(() => world.call.openLoops())).totals.proposals > 0;
  },

  async invite(world, timed) {
    await world.invited();
    return (await timed(() => world.call.invite())).token;
  },
  async join(world, timed) {
    const { edge, token } = await world.invited();
    await timed(() => edge.join({ token, name: "edge" }));
    return agree(edge, world.call);
  },
  async revoke(world, timed) {
    await joined(world);
    return (await timed(() => world.call.revoke({ node: "edge" }))).name === "edge";
  },
  async refound(world, timed) {
    const { edge } = await joined(world);
    await edge.linkRemove({ node: (await edge.linkList()).results[0]?.address ?? "" });
    const before = await edge.status();
    return (await timed(() => edge.refound())).fleet === before.fingerprint;
  },
  async members(world, timed) {
    await world.invited();
    return (await timed(() => world.call.members())).results.length > 0;
  },
  async linkList(world, timed) {
    const { edge } = await joined(world);
    return (await timed(() => edge.linkList())).results.length === 1;
  },
  async linkAdd(world, timed) {
    const { edge, url } = await joined(world);
    return (await timed(() => edge.linkAdd({ url }))).results.length === 1;
  },
  async linkRemove(world, timed) {
    const { edge, url } = await joined(world);
    return (await timed(() => edge.linkRemove({ node: url }))).results.length === 0;
  },
  async linkMove(world, timed) {
    const { edge, url } = await joined(world);
    return (await timed(() => edge.linkMove({ node: url, url }))).results.length === 1;
  },
  async sync(world, timed) {
    const { edge } = await joined(world);
    await world.call.stateAppend({ path, text: "One more line" });
    await timed(() => edge.sync());
    return agree(edge, world.call);
  },
  vaultCreate: async (world, timed) => (await timed(() => vaulted(world))).pushed > 0,
  async vaultJoin(world, timed) {
    const [{ location, token }, other] = [await vaulted(world), world.another()];
    return (await timed(() => other.vaultJoin({ location, token }))).pulled > 0;
  },
  async vaultList(world, timed) {
    await vaulted(world);
    return (await timed(() => world.call.vaultList())).results[0]?.pending === 0;
  },
  async vaultToken(world, timed) {
    const { location, token } = await vaulted(world);
    return (await timed(() => world.call.vaultToken({ location }))).token === token;
  },
  async vaultRemove(world, timed) {
    const { location } = await vaulted(world);
    return (await timed(() => world.call.vaultRemove({ location }))).warnings.length === 0;
  },
  async vaultRotate(world, timed) {
    const { location, token } = await vaulted(world);
    return (await timed(() => world.call.vaultRotate({ location, newLocation: `${location}-2` }))).token !== token;
  },
  status: async ({ call }, timed) => (await timed(() => call.status())).workspaces.length > 0,
  doctor: async ({ call }, timed) => (await timed(() => call.doctor())).checks.length > 0,

  async gc({ call, focus }, timed) {
    await call.forget({ id: focus.memory });
    return (await timed(() => call.gc({ force: true }))).pausedUntil === null;
  },
  snapshotCreate: async ({ call }, timed) => (await timed(() => call.snapshotCreate())).bytes > 0,
  async snapshotList({ call }, timed) {
    await call.snapshotCreate();
    return (await timed(() => call.snapshotList())).results.length > 0;
  },
  async snapshotRestore({ call, dir }, timed) {
    const { file } = await call.snapshotCreate({ file: join(dir, "copy.db") });
    const before = await digestsOf(call);
    await timed(() => call.snapshotRestore({ file }));
    return before === (await digestsOf(call));
  },
  rebuild: async ({ call }, timed) => (await timed(() => call.rebuild())).mended === 0,
  async reseed(world, timed) {
    const { edge } = await joined(world);
    await timed(() => edge.reseed());
    return agree(edge, world.call);
  },
  keyExport: async ({ call, dir }, timed) =>
    (await timed(() => call.keyExport({ file: join(dir, "key") }))).fingerprint,

  tokenCreate: async ({ call }, timed) => (await timed(() => call.tokenCreate({ agent: "reader" }))).token,
  async tokenList({ call }, timed) {
    await call.tokenCreate({ agent: "reader" });
    return (await timed(() => call.tokenList())).results.length > 0;
  },
  async tokenRevoke({ call }, timed) {
    const { id } = await call.tokenCreate({ agent: "reader" });
    return (await timed(() => call.tokenRevoke({ id }))).id === id;
  },
  dashboardLink: async ({ call }, timed) =>
    (await timed(() => call.dashboardLink({ url: "https://dashboard.invalid" }))).url.includes("#sign-in="),

  configGet: async ({ call }, timed) => (await timed(() => call.configGet({ key: "retention" }))).value,
  configSet: async ({ call }, timed) => (await timed(() => call.configSet({ key: "retention", value: "60d" }))).value,
  configList: async ({ call }, timed) => (await timed(() => call.configList())).results.length > 0,
};

/** Reads a file that has one good record, and the long text wherever else the format can hold it. */
function reading(format: ImportFormat, fileOf: (text: string) => string): Probe {
  return async ({ call, focus }, timed) => {
    const file = Readable.from([Buffer.from(fileOf(focus.page))]);
    const send = (records: Record<string, unknown>[]) => call.import({ records, dryRun: true });
    return (await timed(() => importFrom(file, { format, identity: AUTHOR }, send))).imported > 0;
  };
}

const lines = (...records: object[]): string => records.map((record) => `${JSON.stringify(record)}\n`).join("");
const cell = (text: string): string => `"${text.replaceAll('"', '""')}"`;
/** A page may have only so many lines. */
const part = (text: string): string => text.slice(0, text.length / 16);

/** Work on users' text that happens outside an operation, or before one refuses its input. */
const AROUND: Record<string, Probe> = {
  "import of JSON": reading("jsonl", (text) => {
    const good = { text: "Good" };
    return lines(good, { ...good, at: text }, { ...good, [text]: 1 }, { ...good, tags: text, subject: text }) + text;
  }),
  "import of CSV": reading("csv", (text) => `text,at\nGood,\nDated,${cell(text)}\n${text}`),
  "import of Markdown": reading("markdown", (text) => {
    const short = part(text);
    return `---\nabout: ${short}\n---\nGood\n\n- [idea] ${short}\n\n# ${short}\n\n${short}\n`;
  }),
  async "long names"(world, timed) {
    const name = world.focus.page.padEnd(1000, "z");
    const calls = [
      () => world.as({ agent: name }).remember({ text: "Named" }),
      () => world.as({ session: name }).remember({ text: "Named" }),
      () => world.call.remember({ text: "Named", subject: name }),
      () => world.call.remember({ text: "Named", tags: [name] }),
      () => world.call.stateWrite({ path: name, text: "Named" }),
    ];
    const outcomes = await timed(() => Promise.allSettled(calls.map((call) => call())));
    return outcomes.every((outcome) => outcome.status === "rejected" && outcome.reason.hint);
  },
  async "terminal output"({ focus }, timed) {
    const { indent, oneLine, table } = await import("../../src/cli/output/layout.js");
    const { printable } = await import("../../src/cli/output/terminal.js");
    const shown = async () => printable(table([[oneLine(focus.page)], [indent(focus.page)]]));
    return (await timed(shown)).includes(TOPIC);
  },
};

export const OPERATION_PROBES: Record<OperationName, Probe> = { ...WITH_TEXT, ...OTHERS };
export const TEXT_PROBES: Record<string, Probe> = { ...WITH_TEXT, ...AROUND };
