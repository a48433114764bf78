import type * as z from "zod";
import type { Operation } from "./operation.js";

const memories = () => import("./memories.js");
const forgetting = () => import("./forgetting.js");
const recall = () => import("./recall.js");
const embeddings = () => import("./embeddings.js");
const changes = () => import("./changes.js");
const transfer = () => import("./transfer.js");
const state = () => import("./state.js");
const stateEdits = () => import("./state-edits.js");
const proposals = () => import("./proposals.js");
const decisions = () => import("./decisions.js");
const workspaces = () => import("./workspaces.js");
const guard = () => import("./guard.js");
const obligations = () => import("./obligations.js");
const preflight = () => import("./preflight.js");
const brief = () => import("./brief.js");
const fleet = () => import("./fleet.js");
const links = () => import("./links.js");
const recovery = () => import("./recovery.js");
const audit = () => import("./audit.js");
const snapshots = () => import("./snapshots.js");
const status = () => import("./status.js");
const tokens = () => import("./tokens.js");
const config = () => import("./config.js");

/** Every operation, by its public name, with the module that exports it. A module loads when it is first needed. */
const CATALOG = {
  remember: memories,
  revise: memories,
  get: memories,
  list: memories,
  history: memories,
  forget: forgetting,
  forgetAbout: forgetting,
  restore: forgetting,
  import: transfer,
  export: transfer,
  recall,
  changes,

  embeddingsOn: embeddings,
  embeddingsOff: embeddings,
  embeddingsRun: embeddings,

  stateInit: () => import("./state-init.js"),
  stateList: state,
  stateRead: state,
  stateHistory: state,
  stateWrite: stateEdits,
  stateAppend: stateEdits,
  stateResolve: stateEdits,
  stateTransfer: stateEdits,
  stateDelete: stateEdits,
  statePropose: proposals,
  stateAccept: proposals,
  stateDecline: proposals,
  decide: decisions,
  decisions,
  writeBack: () => import("./write-back.js"),

  workspaceList: workspaces,
  workspaceSet: workspaces,

  policySet: guard,
  policyClear: guard,
  policyShow: guard,
  guardEvaluate: guard,
  obligations,
  reconcile: obligations,
  preflight,
  openLoops: () => import("./open-loops.js"),
  brief,

  invite: fleet,
  join: fleet,
  revoke: () => import("./revoking.js"),
  refound: () => import("./refounding.js"),
  members: fleet,
  linkList: links,
  linkAdd: links,
  linkRemove: links,
  linkMove: links,
  sync: links,
  status,
  doctor: () => import("./doctor.js"),

  gc: snapshots,
  snapshotCreate: snapshots,
  snapshotList: snapshots,
  snapshotRestore: snapshots,
  rebuild: recovery,
  reseed: recovery,
  keyExport: recovery,
  audit,
  verify: audit,

  tokenCreate: tokens,
  tokenList: tokens,
  tokenRevoke: tokens,
  dashboardLink: () => import("./dashboard.js"),

  configGet: config,
  configSet: config,
  configList: config,
};

export type OperationName = keyof typeof CATALOG;

type Module<Name extends OperationName> = Awaited<ReturnType<(typeof CATALOG)[Name]>>;
type OperationOf<Name extends OperationName> = Name extends keyof Module<Name> ? Module<Name>[Name] : never;

export type InputOf<Name extends OperationName> =
  OperationOf<Name> extends { input: infer Input } ? z.input<Input> : never;
export type ParsedInputOf<Name extends OperationName> =
  OperationOf<Name> extends { input: infer Input } ? z.output<Input> : never;
export type OutputOf<Name extends OperationName> =
  OperationOf<Name> extends { output(): z.ZodType<infer Output> } ? Output : never;

export const OPERATION_NAMES = Object.keys(CATALOG) as OperationName[];

export function isOperationName(name: string): name is OperationName {
  return Object.hasOwn(CATALOG, name);
}

const loaded = new Map<OperationName, Operation>();

export async function loadOperation(name: OperationName): Promise<Operation> {
  const operation = loaded.get(name) ?? ((await CATALOG[name]()) as unknown as Record<OperationName, Operation>)[name];
  loaded.set(name, operation);
  return operation;
}
