import { distance } from "fastest-levenshtein";
import * as z from "zod";
import { didYouMean } from "../../call/wording.js";
import { ACTION } from "../../log/header.js";
import type { Writing } from "../../records/step.js";
import type { WorkspaceRecords } from "../../records/workspace-records.js";
import { governanceOf } from "../workspaces/governance.js";
import { type DocumentRecord, type DocumentVersion, findDocument, leadOf, liveRows } from "./document.js";
import { DOCUMENT } from "./kinds.js";

// Agent names are declared, so nothing can refuse a mistyped owner. A hand-over can be noticed, and undone.

function hasWritten({ store, records, workspace }: WorkspaceRecords, agent: string): boolean {
  const query = "SELECT 1 FROM frames WHERE log = ? AND agent = ? ORDER BY position DESC LIMIT 1";
  return store.sql(query).get(records.logOf(workspace), agent) !== undefined;
}

/**
 * True if this agent gave the document away, nobody else has replaced it since, and its owner has not appended to it.
 * It goes by headers alone, so it outlasts the collection of old texts.
 */
export function mayTakeBack(writing: Writing, record: DocumentRecord): boolean {
  const { agent } = writing.author;
  const { shown, conflicts } = record;
  if (shown?.agent !== agent || shown.owner === agent || conflicts.length > 0) return false;
  const history = writing.records.history(record);
  const puts = new Map(history.filter(({ action }) => action === ACTION.put).map((put) => [put.id, put]));
  for (let version: DocumentVersion = shown; version.agent === agent; ) {
    const [before] = version.parents.flatMap((id) => puts.get(id) ?? []);
    // Whoever makes a document for another agent never owned it, and may only mend a name that is nobody's.
    if (!before) return !hasWritten(writing, shown.owner);
    const givenAt = version.time;
    if (before.owner === agent) return !history.some((other) => other.agent === shown.owner && other.time > givenAt);
    version = before;
  }
  return false;
}

/** Those who govern, decide, or own a document other than those at `paths`. */
function namedAgents(reader: WorkspaceRecords, paths: ReadonlySet<string>): string[] {
  const { governor, deciders } = governanceOf(reader);
  const refs = liveRows(reader, DOCUMENT).flatMap(({ ref, subject }) => (paths.has(subject) ? [] : ref));
  const owners = reader.store
    .values<[string]>(
      `SELECT DISTINCT v.owner FROM json_each(?) j CROSS JOIN versions v ON v.ref = j.value
       WHERE v.superseded = 0 AND v.action = ${ACTION.put}`,
    )
    .all(JSON.stringify(refs));
  return [governor ?? [], deciders, ...owners].flat();
}

function knownAgents(reader: WorkspaceRecords, paths: ReadonlySet<string>): Set<string> {
  const { store, records, workspace } = reader;
  const query = "SELECT DISTINCT agent FROM frames WHERE log = ? AND agent IS NOT NULL";
  const writers = store.values<[string]>(query).all(records.logOf(workspace));
  return new Set([...namedAgents(reader, paths), ...writers.flat()]);
}

function suggestionFor(owner: string, known: ReadonlySet<string>): string {
  const names = [...known].sort().map((name) => ({ name, edits: distance(name, owner) }));
  return didYouMean(names.filter(({ edits }) => edits <= Math.max(2, owner.length / 3)));
}

/** Warns of each document that these edits left with an owner whom the workspace has never seen. */
export function ownerWarnings(
  reader: WorkspaceRecords,
  edits: readonly { path: string; owner?: string | undefined }[],
): { warnings?: string[] } {
  const given = edits.flatMap(({ path, owner }) => (owner === undefined ? [] : { path, owner }));
  if (given.every(({ owner }) => hasWritten(reader, owner))) return {};
  const known = knownAgents(reader, new Set(given.map(({ path }) => path)));
  const warnings = given
    .filter(({ path, owner }) => !known.has(owner) && leadOf(findDocument(reader, path))?.owner === owner)
    .map(
      ({ path, owner }) =>
        `The workspace "${reader.workspace}" has never seen the agent "${owner}", who now owns ${path}.` +
        `${suggestionFor(owner, known)} Until that agent writes to it, you can transfer it again, also to yourself.`,
    );
  return warnings.length > 0 ? { warnings } : {};
}

export function warningsSchema(): z.ZodOptional<z.ZodArray<z.ZodString>> {
  return z
    .array(z.string())
    .optional()
    .describe("Set where a document went to an agent that the workspace has never seen");
}
