import * as z from "zod";
import type { Call } from "../../../call/call.js";
import { type ConfirmationParts, replicate } from "../../../call/confirmation.js";
import * as fields from "../../../call/fields.js";
import { filtersOf, nearMisses } from "../../../call/filters.js";
import { noticeOf, type Workspaces } from "../../../call/freshness.js";
import { operation } from "../../../call/operation.js";
import type { Uses } from "../../../call/parts.js";
import { personalWorkspacesOf } from "../../../call/personal.js";
import { historyEntrySchema, memoryShape, updatedSchema, writeNotice } from "../../../call/shapes.js";
import type { CommitParts } from "../../../call/write.js";
import { FleetmemError } from "../../../errors.js";
import { LIMITS } from "../../../limits.js";
import { shortId, type Workspace } from "../../../names.js";
import { historyOf } from "../../../records/history.js";
import { definitionOf, listedKindOf } from "../../../records/kinds.js";
import { findRecord, noSuchRecord, notReadable } from "../../../records/lookup.js";
import type { RecordState } from "../../../records/model.js";
import { Replacements } from "../../../records/replacements.js";
import { type Memory, memoryOf } from "../../../records/report.js";
import { shellWord } from "../../../text.js";
import { findByLabel } from "../../decisions/decisions.js";
import { type ReadParts, reading } from "../../guard/reading.js";
import { readShape } from "../../guard/shapes.js";
import { MESSAGE } from "../../messages/kinds.js";
import { type SimilarParts, similarMemories } from "../../recall/operations/similar.js";
import { metaField } from "../fields.js";
import { listMemories } from "../list.js";
import { type MemoryWrite, remember as rememberMemory } from "../remember.js";
import { replacing } from "../replacing.js";
import { revise as reviseMemory } from "../revise.js";

type Parts = CommitParts & ConfirmationParts & Uses<"clock">;

export interface Written {
  id: string;
  version: string;
  created: boolean;
  updated?: true | undefined;
  copies: number;
  notice?: string | undefined;
}

export function writtenShape() {
  return { id: z.string(), version: z.string(), created: z.boolean(), copies: z.number(), notice: writeNotice() };
}

export async function written(call: Call<ConfirmationParts>, write: MemoryWrite): Promise<Written> {
  const { id, version, created, updated } = write;
  const saved = { id, version, created, ...(updated && { updated }) };
  return { ...saved, copies: await replicate(call, write, saved) };
}

/** The record that an id, a prefix or a decision's label names, live or not. */
export function requireRecord(call: Call<Uses<"records" | "store">>, workspaces: Workspaces, id: string): RecordState {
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
  const what = definitionOf(kind).noun;
  const state = {
    text: "`fleetmem state list` shows the open proposals, and `fleetmem workspace list` the settings.",
    tool: "Call state_read without paths to see the open proposals and the governor.",
  };
  const mail = { text: "`fleetmem inbox --everyone` shows the messages.", tool: "Call message with read." };
  const message = `${shortId(id)} is ${what}, not a memory, a decision or a document.`;
  return new FleetmemError("not_found", message, kind === MESSAGE ? mail : state);
}

/** A list covers one workspace, and the hooks keep a project's episodes in another. */
function episodesElsewhere(call: Call<Uses<"membership">>, workspace: Workspace): string | undefined {
  const personal = personalWorkspacesOf(call);
  const [first] = personal;
  if (!first || personal.includes(workspace) || call.about !== undefined) return undefined;
  return `For the episodes that hooks stored, list --workspace ${shellWord(first)} --about ${shellWord(workspace)}.`;
}

const memoryFields = {
  text: fields.prose(LIMITS.memoryTextBytes).describe("The fact, in words that make sense on their own"),
  tags: fields.tags.optional(),
  pin: fields.flag.optional().describe("Always show it in the brief"),
  at: fields.time.optional().describe("When it happened; default: now"),
  expires: fields.duration.optional().describe("Hide it from reads after this long, such as 30d"),
  meta: metaField.optional(),
  replaces: fields.replaces.optional(),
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
    similar: fields.flag.optional().describe("Also return the memories that this one may repeat or make outdated"),
  }),
  output: () =>
    z.object({ ...writtenShape(), updated: updatedSchema(), similar: z.array(z.object(memoryShape())).optional() }),
  async run(call: Call<Parts & SimilarParts>, input): Promise<Written & { similar?: Memory[] | undefined }> {
    const { author, subject } = call.memoryAuthor(input);
    const { text, tags, meta, pin, at, expires, key } = input;
    call.refuseSecrets([text, subject, tags, meta], input.allowSecret);
    const memory = {
      text,
      subject,
      tags,
      meta,
      pin,
      at,
      expiresInMs: expires,
      ...replacing(call, author.workspace, input),
    };
    const saved = await written(call, await rememberMemory(call.parts, author, memory, { key, scope: call.about }));
    return input.similar
      ? { ...saved, similar: await similarMemories(call, author.workspace, { id: saved.id, text }) }
      : saved;
  },
});

const version = z.string().trim().max(LIMITS.nameChars);

export const revise = operation({
  summary: "Replace a memory's text, keeping its history",
  access: "write",
  keepsToSubject: true,
  input: z.strictObject({
    id: fields.id,
    ...memoryFields,
    text: memoryFields.text.optional(),
    expires: fields.durationOrNever.optional().describe("Hide it from reads after this long, such as 30d, or never"),
    stopsReplacing: fields.replaces.optional().describe("The ids of memories that it replaces, to make current again"),
    newSubject: z.string().optional().describe("Who or what it is about from now on"),
    base: version.optional().describe("Refuse unless this version is still current"),
    keep: version
      .optional()
      .describe("In a conflict: start from this version, with all its fields, and drop the others"),
    seen: z
      .array(version)
      .max(LIMITS.frameChanges)
      .optional()
      .describe("Refuse if there is a current version besides these"),
  }),
  output: () => z.object(writtenShape()),
  async run(call: Call<Parts>, input) {
    const author = call.author(input);
    const { id, base, keep, seen, text, tags, meta, pin, at, expires, key } = input;
    if (
      [text, tags, meta, pin, at, expires, input.replaces, input.stopsReplacing, input.newSubject, keep].every(
        (change) => change === undefined,
      )
    ) {
      throw new FleetmemError("invalid_input", "The revision changes nothing.", "Give the new text.");
    }
    if (keep !== undefined && base !== undefined)
      throw new FleetmemError(
        "invalid_input",
        "A base keeps the other versions, and `keep` drops them.",
        "Give one of the two.",
      );
    const subject =
      input.newSubject === undefined ? undefined : call.memoryAuthor({ ...input, subject: input.newSubject }).subject;
    call.refuseSecrets([text, subject, tags, meta], input.allowSecret);
    const { replaces, replacesPinned } = replacing(call, author.workspace, input);
    if (replaces?.some((other) => other.startsWith(id.toLowerCase()))) {
      throw new FleetmemError("invalid_input", "A memory cannot replace itself.", "Name the outdated memory's id.");
    }
    const revision = {
      id,
      base,
      keep,
      seen,
      text,
      subject,
      tags,
      meta,
      pin,
      at,
      expiresInMs: expires,
      replaces,
      replacesPinned,
      stopsReplacing: replacing(call, author.workspace, { replaces: input.stopsReplacing }).replaces,
    };
    return written(call, await reviseMemory(call.parts, author, revision, { key, scope: call.about }));
  },
});

export const get = operation({
  summary: "Read one record by its id",
  access: "read",
  keepsToSubject: true,
  input: z.strictObject({ id: fields.id, also: fields.also, ...fields.readFields }),
  output: () => z.object({ ...memoryShape(), ...readShape() }),
  run(call: Call<ReadParts>, input) {
    const workspaces = call.workspaces(input.also);
    return reading(call, workspaces, input, (nowMs) => {
      const record = requireRecord(call, workspaces, input.id);
      if (!listedKindOf(record.kind)) throw notListed(record);
      const memory = memoryOf(record, new Replacements(call.parts.store, nowMs));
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
  run(call: Call<ReadParts>, input) {
    const workspace = call.workspace();
    return reading(call, [workspace], input, (nowMs) => {
      const filters = filtersOf(call, { ...input, kind: input.kind ?? "memory" }, nowMs);
      // To ask for a session is to ask for its turns too.
      if (input.inSession !== undefined && input.kind === undefined) filters.episodes = undefined;
      const page = listMemories(call.parts, { workspace, filters, limit: input.limit, after: input.after }, nowMs);
      const missed = page.total > 0 ? undefined : nearMisses(call, [workspace], filters).notice;
      return {
        ...page,
        ...noticeOf(missed, filters.episodes === false ? undefined : episodesElsewhere(call, workspace)),
      };
    });
  },
});

export const history = operation({
  summary: "List every version of a record, oldest first",
  access: "read",
  keepsToSubject: true,
  input: z.strictObject({ id: fields.id, ...fields.readFields }),
  output: () =>
    z.object({ id: z.string(), forgotten: z.boolean(), versions: z.array(historyEntrySchema()), ...readShape() }),
  run(call: Call<ReadParts>, input) {
    const { records, membership } = call.parts;
    const workspaces = call.workspaces();
    return reading(call, workspaces, input, () => {
      const record = requireRecord(call, workspaces, input.id);
      return {
        id: String(record.id),
        forgotten: record.forgotten,
        versions: historyOf(records, membership.roster(), record, call.about),
      };
    });
  },
});
