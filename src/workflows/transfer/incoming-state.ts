import * as z from "zod";
import type { Identity } from "../../call/call.js";
import * as fields from "../../call/fields.js";
import { parseInput } from "../../call/input.js";
import { putDecision } from "../../features/decisions/decisions.js";
import { decisionFields } from "../../features/decisions/fields.js";
import { putDocument } from "../../features/documents/document.js";
import * as state from "../../features/documents/fields.js";
import { documentPath } from "../../features/documents/path.js";
import { putProposal } from "../../features/documents/proposals.js";
import { putSettings } from "../../features/workspaces/governance.js";
import { LIMITS } from "../../limits.js";
import type { Draft } from "../../log/compose.js";
import { type Agent, type Author, agentName, type RecordId } from "../../names.js";
import type { Content, RecordKind } from "../../records/model.js";
import type { Fields } from "./formats/entry.js";

// Exported documents, decisions, proposals and settings, checked as their own operations check them.

export interface Head {
  author: Author;
  /** Absent for a document's delete. */
  content?: Content | undefined;
  owner?: string | undefined;
}

/** An exported record that takes more than a plain put of a memory to write again. */
export interface Recreation extends Head {
  kind: RecordKind;
  id: RecordId;
  content: Content;
  updatedBy?: Agent | undefined;
  rivals: Head[];
  /** For a proposal: its document had changed since it was made. */
  stale?: boolean | undefined;
}

export type AuthorOf = (names: Identity) => Author;

export const name = z.string().optional();
export const recordId = z
  .string()
  .regex(/^[0-9a-f]{32}$/, "must be 32 hexadecimal digits")
  .transform((id) => id as RecordId);

const names = { agent: name, session: name, workspace: name };
const head = { owner: state.owner, open: state.open, ...names };

const documentSchema = z.object({
  ...head,
  path: state.path,
  text: state.text,
  updatedBy: name,
  rivals: z
    .array(z.object({ ...head, text: state.text.optional() }))
    .max(LIMITS.importRivals)
    .optional(),
});

const decisionSchema = z.object({ ...decisionFields, ...names, id: recordId, number: fields.count, at: fields.time });

const proposalSchema = z.object({
  ...names,
  id: recordId,
  path: state.path,
  text: state.text,
  reason: fields.text(LIMITS.alternativeBytes).optional(),
  stale: fields.flag.optional(),
});

const settingsSchema = z.object({ ...names, governor: name, deciders: fields.agents.optional() });

function recreationOf(author: Author, { record, kind, content, owner }: Draft): Recreation {
  return { author, id: record, kind: kind as RecordKind, content: content as Content, owner, rivals: [] };
}

export function parseDocument(given: Fields, authorOf: AuthorOf): Recreation {
  const input = parseInput(documentSchema, given);
  const author = authorOf(input);
  const path = documentPath(input.path);
  const put = (text: string, { owner = author.agent, open }: Pick<typeof input, "owner" | "open">): Draft =>
    putDocument(author.workspace, { path, text, owner: agentName(owner), open });
  const rivals = (input.rivals ?? []).map((rival): Head => {
    const by = authorOf({ ...input, ...rival, workspace: input.workspace });
    return rival.text === undefined ? { author: by } : recreationOf(by, put(rival.text, rival));
  });
  const updatedBy = input.updatedBy === undefined ? undefined : authorOf({ ...input, agent: input.updatedBy }).agent;
  return { ...recreationOf(author, put(input.text, input)), updatedBy, rivals };
}

export function parseDecision(given: Fields, authorOf: AuthorOf): Recreation {
  const { id, agent, session, workspace, ...content } = parseInput(decisionSchema, given);
  return recreationOf(authorOf({ agent, session, workspace }), putDecision(id, content));
}

export function parseProposal(given: Fields, authorOf: AuthorOf): Recreation {
  const input = parseInput(proposalSchema, given);
  const { id, path, text, reason, stale } = input;
  return { ...recreationOf(authorOf(input), putProposal(id, { path: documentPath(path), text, reason })), stale };
}

export function parseSettings(given: Fields, authorOf: AuthorOf): Recreation {
  const input = parseInput(settingsSchema, given);
  const author = authorOf(input);
  const governor = input.governor === undefined ? undefined : agentName(input.governor);
  return recreationOf(author, putSettings(author.workspace, { governor, deciders: input.deciders?.map(agentName) }));
}
