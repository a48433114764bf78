import * as z from "zod";
import { FleetmemError } from "../errors.js";
import { LIMITS } from "../limits.js";
import { ACTION, KIND } from "../log/header.js";
import { type ActionName, type HistoryEntry, historyOf } from "../memory/history.js";
import { listMemories } from "../memory/list.js";
import { findRecord, type Memory, memoryOf, noSuchRecord, notReadable } from "../memory/memory.js";
import { type MemoryWrite, remember as rememberMemory } from "../memory/remember.js";
import { revise as reviseMemory } from "../memory/revise.js";
import { shortId, type Workspace } from "../names.js";
import { similarRecords } from "../recall/similar.js";
import type { RecordState } from "../records/record.js";
import { listedKindOf } from "../records/view.js";
import { findByLabel } from "../state/decisions.js";
import type { Call } from "./call.js";
import * as fields from "./fields.js";
import { operation } from "./operation.js";
import { filtersOf, reading } from "./reading.js";
import { memoryShape, readShape, updatedSchema, writtenShape } from "./shapes.js";
import { spread } from "./spreading.js";

export interface Written {
  id: string;
  version: string;
  created: boolean;
  updated?: true | undefined;
  copies: number;
}

export async function written(call: Call, write: MemoryWrite): Promise<Written> {
  const saved = {
    id: write.id,
    version: write.version,
    created: write.created,
    ...(write.updated && { updated: write.updated }),
  };
  return { ...saved, copies: await spread(call, write, saved) };
}

/** The record that an id, a prefix or a decision's label names, live or not. */
export function requireRecord(call: Call, workspaces: readonly [Workspace, ...Workspace[]], id: string): RecordState {
  const { store, records } = call.parts;
  for (const workspace of workspaces) {
    const record =
      findRecord(records, { workspace, id, about: call.about }) ??
      (call.about === undefined ? findByLabel({ store, records, workspace }, id) : undefined);
    if (record) return record;
  }
  throw noSuchRecord({ workspace: workspaces[0], id });
}

function notListed({ id, kind }: RecordState): FleetmemError {
  const what = kind === KIND.proposal ? "a proposal" : "the workspace's settings";
  return new FleetmemError("not_found", `${shortId(id)} is ${what}, not a memory, a decision or a document.`, {
    text: "`fleetmem state list` shows the open proposals, and `fleetmem workspace list` the settings.",
    tool: "Call state_read without paths to see the open proposals and the governor.",
  });
}

function similarMemories({ parts, about }: Call, workspace: Workspace, text: string, except: string): Memory[] {
  return parts.store.read(() => {
    const log = parts.records.logOf(workspace) ?? 0;
    const request = { log, text, except, limit: LIMITS.similarMemories, nowMs: parts.clock.now() };
    return similarRecords(parts, { ...request, filters: { kind: "memory", about } }).flatMap(
      (record) => memoryOf(record) ?? [],
    );
  });
}

const memoryFields = {
  text: fields.prose(LIMITS.memoryTextBytes).describe("The fact, in words that make sense on their own"),
  tags: fields.tags.optional(),
  pin: fields.flag.optional().describe("Always show it in the brief"),
  at: fields.time.optional().describe("When it happened; default: now"),
  expires: fields.duration.optional().describe("Hide it from reads after this long, such as 30d"),
  meta: fields.meta.optional(),
  allowSecret: fields.allowSecret,
  ...fields.writeFields,
};

export const remember = operation({
  summary: "Store a memory",
  access: "write",
  keepsToSubject: true,
  input: z.strictObject({
    ...memoryFields,
    subject: z.string().optional().describe("Who or what it is about"),
    similar: fields.flag.optional().describe("Also return the memories that say much the same"),
  }),
  output: () =>
    z.object({ ...writtenShape(), updated: updatedSchema(), similar: z.array(z.object(memoryShape())).optional() }),
  async run(call, input): Promise<Written & { similar?: Memory[] | undefined }> {
    const { author, subject } = call.memoryAuthor(input);
    const { text, tags, meta, pin, at, expires, key } = input;
    call.refuseSecrets([text, subject, tags, meta], input.allowSecret);
    const memory = { text, subject, tags, meta, pin, at, expiresInMs: expires };
    const saved = await written(call, await rememberMemory(call.parts, author, memory, { key, scope: call.about }));
    return input.similar ? { ...saved, similar: similarMemories(call, author.workspace, text, saved.id) } : saved;
  },
});

export const revise = operation({
  summary: "Replace a memory's text, keeping its history",
  access: "write",
  keepsToSubject: true,
  input: z.strictObject({
    id: fields.id,
    ...memoryFields,
    text: memoryFields.text.optional(),
    base: z.string().trim().max(LIMITS.nameChars).optional().describe("Refuse unless this version is still current"),
  }),
  output: () => z.object(writtenShape()),
  async run(call, input) {
    const author = call.author(input);
    const { id, base, text, tags, meta, pin, at, expires, key } = input;
    if ([text, tags, meta, pin, at, expires].every((change) => change === undefined)) {
      throw new FleetmemError("invalid_input", "The revision changes nothing.", "Give the new text.");
    }
    call.refuseSecrets([text, tags, meta], input.allowSecret);
    const revision = { id, base, text, tags, meta, pin, at, expiresInMs: expires };
    return written(call, await reviseMemory(call.parts, author, revision, { key, scope: call.about }));
  },
});

export const get = operation({
  summary: "Read one record by its id",
  access: "read",
  keepsToSubject: true,
  input: z.strictObject({ id: fields.id, also: fields.also, ...fields.readFields }),
  output: () => z.object({ ...memoryShape(), ...readShape() }),
  run(call, input) {
    const workspaces = call.workspaces(input.also);
    return reading(call, workspaces, input, (nowMs) => {
      const record = requireRecord(call, workspaces, input.id);
      if (!listedKindOf(record.kind)) throw notListed(record);
      const memory = memoryOf(record);
      if (!memory) throw notReadable(record);
      if (memory.expiresAt !== null && Date.parse(memory.expiresAt) <= nowMs) throw notReadable(record, true);
      return memory;
    });
  },
});

export const list = operation({
  summary: "List memories, newest first",
  access: "read",
  keepsToSubject: true,
  input: z.strictObject({
    limit: fields.limit(50, LIMITS.listResults),
    after: z.string().max(LIMITS.nameChars).optional().describe("The `next` of the page before"),
    ...fields.filterFields,
    ...fields.readFields,
  }),
  output: () =>
    z.object({
      results: z.array(z.object(memoryShape())),
      total: z.number(),
      next: z.string().nullable(),
      ...readShape(),
    }),
  run(call, input) {
    const workspace = call.workspace();
    return reading(call, [workspace], input, (nowMs) => {
      const filters = filtersOf(call, { ...input, kind: input.kind ?? "memory" }, nowMs);
      return listMemories(call.parts, { workspace, filters, limit: input.limit, after: input.after }, nowMs);
    });
  },
});

export function historyEntrySchema(): z.ZodType<HistoryEntry> {
  return z.object({
    version: z.string(),
    action: z.enum(Object.keys(ACTION) as ActionName[]),
    text: z.string().nullable(),
    agent: z.string(),
    session: z.string(),
    node: z.string(),
    at: z.string(),
    parents: z.array(z.string()),
    current: z.boolean(),
  });
}

export const history = operation({
  summary: "List every version of a record, oldest first",
  access: "read",
  keepsToSubject: true,
  input: z.strictObject({ id: fields.id, ...fields.readFields }),
  output: () =>
    z.object({ id: z.string(), forgotten: z.boolean(), versions: z.array(historyEntrySchema()), ...readShape() }),
  run(call, input) {
    const { records, membership } = call.parts;
    const workspaces = call.workspaces();
    return reading(call, workspaces, input, () => {
      const record = requireRecord(call, workspaces, input.id);
      return {
        id: String(record.id),
        forgotten: record.forgotten,
        versions: historyOf(records, membership.roster(), record),
      };
    });
  },
});
