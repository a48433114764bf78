import type { Clock, Random } from "../clock.js";
import { DOCUMENT, PROPOSAL } from "../features/documents/kinds.js";
import {
  documentIdOf,
  isForPurgedText,
  proposalPurge,
  purgeAuthor,
  type SignedVersion,
  suspectProposals,
} from "../features/documents/proposal-purge.js";
import { LIMITS } from "../limits.js";
import { composeParcel, type Draft } from "../log/compose.js";
import type { Parcel } from "../log/frame.js";
import { ACTION } from "../log/header.js";
import { nextTime, timeAfter } from "../log/hybrid-time.js";
import type { NodeKey } from "../log/keys.js";
import type { Query } from "../log/postgres/database.js";
import { bytea, type Database, escapeName, unescapeName } from "../log/postgres/database.js";
import { appendFrames } from "../log/postgres/frames.js";
import type { RecordId, Workspace } from "../names.js";
import { readContent } from "../records/content.js";
import type { Roster } from "../roster/roster.js";
import { relayProjector } from "./projector.js";

export interface LateProposalParts {
  database: Database;
  key: NodeKey;
  clock: Clock;
  random: Random;
  roster(): Promise<Roster>;
}

const VERSION = `encode(c.frame, 'hex') AS id, c.action, c.parents, c.time, encode(f.signer, 'hex') AS signer`;
const IN_LOG = "changes c JOIN frames f USING (log, position) WHERE c.log = (SELECT id FROM logs WHERE workspace = $1)";
/** Spelled as in the index changes_proposals. */
const HELD_PROPOSAL = `kind = ${PROPOSAL} AND body IS NOT NULL`;

async function idsOfProposals(query: Query, workspace: Workspace): Promise<RecordId[]> {
  const rows = await query<{ record: RecordId }>(
    `SELECT encode(record, 'hex') AS record FROM changes
     WHERE log = (SELECT id FROM logs WHERE workspace = $1) AND ${HELD_PROPOSAL}`,
    escapeName(workspace),
  );
  return rows.map(({ record }) => record);
}

/** The purge of a proposal and the time of its put, if it was made for a text that is purged. */
async function purgeOf(query: Query, workspace: Workspace, record: RecordId): Promise<[Draft, number] | undefined> {
  const name = escapeName(workspace);
  const puts = await query<SignedVersion & { body: Buffer }>(
    `SELECT ${VERSION}, body FROM ${IN_LOG} AND record = $2 AND ${HELD_PROPOSAL}`,
    ...[name, bytea(record)],
  );
  for (const { body, ...put } of puts) {
    const content = readContent(PROPOSAL, body);
    if (!content) continue;
    const history = await query<SignedVersion>(
      `SELECT ${VERSION} FROM ${IN_LOG} AND record = $2 AND kind = ${DOCUMENT}
       AND EXISTS (SELECT FROM changes WHERE record = $2 AND action = ${ACTION.purge})`,
      ...[name, bytea(documentIdOf(workspace, { content }))],
    );
    if (isForPurgedText({ ...put, content }, history)) return [proposalPurge(record, put.id), put.time];
  }
  return undefined;
}

async function purgeAmong(
  query: Query,
  { key, clock, random, roster }: LateProposalParts,
  workspace: Workspace,
  records: readonly RecordId[],
): Promise<void> {
  const drafts: Draft[] = [];
  let time = nextTime(0, clock.now());
  for (const record of new Set(records)) {
    const found = await purgeOf(query, workspace, record);
    if (!found) continue;
    drafts.push(found[0]);
    time = timeAfter(time, found[1]);
  }
  const author = drafts.length > 0 && purgeAuthor(await roster(), key.fingerprint, workspace);
  while (author && drafts.length > 0) {
    const parcel = composeParcel(key, random, { ...author, time, keyHash: "" }, drafts.splice(0, LIMITS.frameChanges));
    await appendFrames(query, { projector: relayProjector, random }, [
      { ...parcel, source: null, storedAt: clock.now() },
    ]);
  }
}

/** After frames were folded or got a body, in that transaction: purges the proposals that a purge did not know of. */
export async function followPurges(
  query: Query,
  parts: LateProposalParts,
  changed: readonly Pick<Parcel, "frame">[],
): Promise<void> {
  for (const [workspace, records] of suspectProposals(changed)) {
    await purgeAmong(query, parts, workspace, records === "all" ? await idsOfProposals(query, workspace) : records);
  }
}

/** The same for all that the database holds, some of which release 1 may have stored. */
export async function sweepProposals(parts: LateProposalParts): Promise<void> {
  const { database } = parts;
  const logs = await database.query<{ workspace: string }>(
    `SELECT workspace FROM logs WHERE id IN (SELECT log FROM changes WHERE ${HELD_PROPOSAL})`,
  );
  for (const log of logs) {
    const workspace = unescapeName<Workspace>(log.workspace);
    await database.transaction(async (query) => {
      await query("SELECT FROM logs WHERE workspace = $1 FOR UPDATE", log.workspace);
      await purgeAmong(query, parts, workspace, await idsOfProposals(query, workspace));
    });
  }
}
