import * as z from "zod";
import { Call, type Identity } from "../../call/call.js";
import * as fields from "../../call/fields.js";
import { parseInput } from "../../call/input.js";
import { FleetmemError, invariant } from "../../errors.js";
import { metaField } from "../../features/memory/fields.js";
import { MEMORY } from "../../features/memory/kinds.js";
import type { NewMemory } from "../../features/memory/memory.js";
import { contentOf, keyedMemoryId } from "../../features/memory/remember.js";
import { isJsonObject } from "../../json.js";
import { LIMITS } from "../../limits.js";
import { type Author, agentName, foldName, isPlaceholder, type RecordId, type Workspace } from "../../names.js";
import type { Rules } from "../../records/secrets/secrets.js";
import { ContentKeys, essenceOf, isContentKey } from "./content-keys.js";
import { type Fields, isSkip, nestingFault } from "./formats/entry.js";
import { isExported, ownRecord } from "./formats/own-record.js";
import { type Head, name, type Recreation, recordId } from "./incoming-state.js";
import { PORTABLE_KINDS } from "./portable-kinds.js";
import type { IncomingMemory } from "./sources/following.js";

export type Incoming = IncomingMemory | { recreation: Recreation };

const memoryContent = {
  text: fields.prose(LIMITS.memoryTextBytes),
  subject: name,
  tags: fields.tags.optional(),
  meta: metaField.optional(),
  pinned: fields.flag.optional(),
  at: fields.time.optional(),
  expiresAt: fields.time.optional(),
  changedAt: fields.time.optional(),
  episode: fields.flag.optional(),
  replaces: z
    .array(recordId)
    .max(LIMITS.importRivals * LIMITS.replaces)
    .optional(),
  agent: name,
  session: name,
};

const memorySchema = z.object({
  ...memoryContent,
  workspace: name,
  key: fields.writeFields.key,
  id: recordId.optional(),
  updatedBy: name,
  rivals: z.array(z.object(memoryContent)).max(LIMITS.importRivals).optional(),
});

/** Turns the records of one call into what can be written, under the rules that every other write obeys. */
export class Intake {
  private readonly keys = new ContentKeys();
  /** Checking names costs more than the rest of a record, and a file has few. */
  private readonly authors = new Map<string, Author>();
  private readonly subjects = new Map<string | undefined, string>();

  constructor(
    private readonly call: Call,
    private readonly allowSecret: boolean | undefined,
    private readonly nowMs: number,
  ) {}

  /** Throws what is wrong with the record. */
  take(given: unknown): Incoming | { local: Workspace } {
    if (!isJsonObject(given)) throw invalid("It is not a JSON object.");
    const fault = nestingFault(given);
    if (fault) throw invalid(fault);
    const entry = ownRecord(given, 0);
    if (isSkip(entry)) throw invalid(entry.reason);
    const { kind = "memory" } = entry.fields;
    if (kind === "memory") return this.memory(entry.fields);

    if (this.call.about !== undefined || (kind === "workspace" && this.call.caller.scope)) {
      throw new FleetmemError(
        "forbidden",
        `This token cannot import a ${kind} record.`,
        "Import it on the node's own machine.",
      );
    }
    if (kind === "workspace" && entry.fields.local === true) {
      return { local: this.callFor(parseInput(z.object({ workspace: name }), entry.fields)).workspace() };
    }
    const parse = PORTABLE_KINDS.find((portable) => portable.name === kind)?.parse;
    invariant(parse, "only an exported record keeps its kind");
    const recreation = parse(entry.fields, ({ agent, workspace, session }) =>
      this.callFor({ agent, workspace, session }).author(),
    );
    this.call.refuseSecrets(
      [recreation, ...recreation.rivals].map((head) => head.content),
      this.allowSecret,
      "export",
    );
    return { recreation };
  }

  /** The id of the memory that release 1 made of the same part of a file, if it could make one. */
  formerId(
    { author }: IncomingMemory,
    { key, subject }: { key: string; subject?: string | undefined },
  ): RecordId | undefined {
    try {
      return isContentKey(key)
        ? keyedMemoryId(author, this.memoryAuthor({ ...author, subject }).subject, key)
        : undefined;
    } catch (error) {
      if (error instanceof FleetmemError) return undefined;
      throw error;
    }
  }

  private memory(given: Fields): Incoming {
    const input = parseInput(memorySchema, given);
    const { author, subject } = this.memoryAuthor(input);
    const rules = isExported(given) ? "export" : "all";
    const memory = this.newMemory(input, subject, rules);
    // One end user must not learn of another's memories, or block them, by naming their ids.
    const ownId = this.call.about === undefined ? input.id : undefined;
    const key = input.key ?? input.id ?? this.keys.next(essenceOf(given));
    const id = ownId ?? keyedMemoryId(author, subject, key);
    if (!input.rivals?.length && input.updatedBy === undefined) {
      const namedBy = input.id !== undefined ? "id" : isContentKey(key) ? "content" : "key";
      return { author, id, isKeyed: namedBy === "key", namedBy, memory };
    }
    const rivals = (input.rivals ?? []).map((rival): Head => {
      const head = this.memoryAuthor({ ...input, ...rival });
      return { author: head.author, content: contentOf(this.newMemory(rival, head.subject, rules), this.nowMs) };
    });
    const updatedBy = input.updatedBy && this.memoryAuthor({ ...input, agent: input.updatedBy }).author.agent;
    const content = contentOf(memory, this.nowMs);
    return { recreation: { kind: MEMORY, id, author, content, updatedBy: updatedBy || undefined, rivals } };
  }

  private newMemory(input: z.output<z.ZodObject<typeof memoryContent>>, subject: string, rules: Rules): NewMemory {
    const { text, tags, meta, pinned, at, expiresAt } = input;
    this.call.refuseSecrets([text, subject, tags, meta], this.allowSecret, rules);
    const expiresInMs = expiresAt === undefined ? undefined : expiresAt - this.nowMs;
    // Lists print `changedAt` for every memory. A confined caller's ids are not kept, so it can name none.
    const changedAt = input.changedAt === at ? undefined : input.changedAt;
    const replaces = this.call.about === undefined ? input.replaces : undefined;
    return { text, subject, tags, meta, pin: pinned, at, expiresInMs, changedAt, replaces, episode: input.episode };
  }

  private memoryAuthor({ agent, workspace, session, subject }: Identity): { author: Author; subject: string } {
    const names = JSON.stringify([agent, workspace, session]);
    const author = this.authors.get(names);
    const known = this.subjects.get(subject);
    if (author && known !== undefined) return { author, subject: known };
    const found = this.callFor({ agent, workspace, session, subject }).memoryAuthor({ subject });
    this.authors.set(names, found.author);
    this.subjects.set(subject, found.subject);
    return found;
  }

  /** A record's own names come before the caller's. A token, though, writes only as its agent. */
  private callFor(own: Identity): Call {
    const { parts, caller } = this.call;
    for (const [field, value] of Object.entries(own)) {
      if (value === undefined || !isPlaceholder(value)) continue;
      const message = `Its ${field}, "${value}", is a placeholder.`;
      throw new FleetmemError("identity_required", message, `Give the ${field} its own name, or leave it out.`);
    }
    if (caller.scope && own.agent !== undefined && agentName(own.agent) !== foldName(caller.agent ?? "")) {
      const message = `It is by "${own.agent}", and this token writes as "${caller.agent}".`;
      throw new FleetmemError("forbidden", message, "Import it on the node's own machine, or leave the agent out.");
    }
    const { agent = caller.agent, workspace = caller.workspace, session = caller.session } = own;
    return new Call(parts, Object.assign({}, caller, { agent, workspace, session }));
  }
}

function invalid(reason: string): FleetmemError {
  return new FleetmemError("invalid_input", reason, "");
}
