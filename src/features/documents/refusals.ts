import { FleetmemError } from "../../errors.js";
import { shortId } from "../../names.js";
import type { Writing } from "../../records/step.js";
import type { WorkspaceRecords } from "../../records/workspace-records.js";
import { shellWord } from "../../text.js";
import { governanceOf } from "../workspaces/governance.js";
import { type DocumentRecord, isOpen, ownerOf } from "./document.js";
import { mayTakeBack } from "./hand-over.js";
import { documentText, documentVersion } from "./kinds.js";

// Who may change a document, and on which base. Each refusal names the call that would succeed.

function isEntitled(writing: Writing, record: DocumentRecord): boolean {
  const { agent } = writing.author;
  return agent === ownerOf(writing, record) || agent === governanceOf(writing).governor;
}

/** Who resolves a document's conflicts. */
export function resolverOf(reader: WorkspaceRecords, record: DocumentRecord): string {
  return governanceOf(reader).governor ?? ownerOf(reader, record);
}

export function requireEntitled(writing: Writing, record: DocumentRecord, path: string, verb: string): void {
  if (isEntitled(writing, record)) return;
  const owner = ownerOf(writing, record);
  const { governor } = governanceOf(writing);
  const word = shellWord(path);
  const others = governor && governor !== owner ? ` or the governor, ${governor},` : "";
  const append = isOpen(record)
    ? { text: ` Or add to it: \`fleetmem state append ${word} TEXT\`.`, tool: ' Or add to it with action "append".' }
    : { text: "", tool: "" };
  const { agent } = writing.author;
  const undo = mayTakeBack(writing, record)
    ? {
        text: ` Or take it back, since ${owner} has not written to it: \`fleetmem state transfer ${word} ${shellWord(agent)}\`.`,
        tool: ` Or take it back with action "transfer" and owner "${agent}".`,
      }
    : { text: "", tool: "" };
  throw new FleetmemError(
    "not_owner",
    `Only its owner, ${owner},${others} can ${verb} ${path}. Nothing was changed.`,
    {
      text: `Propose the new text to ${owner}: \`fleetmem state propose ${word} TEXT\`.${append.text}${undo.text}`,
      tool: `Call state_write with action "propose" and the whole new text, for ${owner} to accept.${append.tool}${undo.tool}`,
    },
    { path, owner, governor },
  );
}

export function requireResolver(writing: Writing, record: DocumentRecord, path: string): void {
  const resolver = resolverOf(writing, record);
  if (resolver === writing.author.agent) return;
  throw new FleetmemError(
    "not_owner",
    `Only ${resolver} can resolve the conflict in ${path}. Nothing was changed.`,
    {
      text: `Every version is kept until then. To suggest a text: \`fleetmem state propose ${shellWord(path)} TEXT\`.`,
      tool: 'Every version is kept until then. To suggest a text, call state_write with action "propose".',
    },
    { path, owner: ownerOf(writing, record), governor: governanceOf(writing).governor },
  );
}

export function staleBase(record: DocumentRecord, path: string, base: string | undefined): FleetmemError {
  const version = documentVersion(record);
  const cause =
    base === undefined
      ? "exists, and a write must name the version that it replaces"
      : `is no longer at that version: ${record.heads[0]?.agent} changed it last`;
  return new FleetmemError(
    "stale_base",
    `The document ${path} ${cause}. Nothing was changed.`,
    {
      text: `Make your change to the current text, then repeat the call with --base ${shortId(version)}.`,
      tool: `Make your change to the current text, which this error holds, then call again with base "${shortId(version)}".`,
    },
    { path, version, text: documentText(record) },
  );
}

export function deletedSinceBase(record: DocumentRecord, path: string): FleetmemError {
  return new FleetmemError(
    "stale_base",
    `The document ${path} was deleted by ${record.heads[0]?.agent}. Nothing was changed.`,
    "To make it anew, repeat the call without a base.",
    { path, version: documentVersion(record), text: "" },
  );
}
