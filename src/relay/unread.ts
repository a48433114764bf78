import { faultOfFrame } from "../features/maintenance/audit/frame-fault.js";
import { soundBodies } from "../log/body.js";
import type { Query } from "../log/postgres/database.js";
import { unescapeName } from "../log/postgres/database.js";
import { recordEvent } from "../log/postgres/events.js";
import { BODY_COLUMNS, type ParcelRow, parcelOf } from "../log/postgres/lookups.js";
import { type Position, shortId, type Workspace } from "../names.js";
import { foldableChanges } from "../records/kinds.js";
import type { Roster } from "../roster/roster.js";
import { followPurges } from "./late-proposals.js";
import type { RelayParts } from "./parts.js";
import { relayProjector } from "./projector.js";

interface Place {
  log: number;
  workspace: string;
  position: Position;
}

const AT = "log = $1 AND position = $2";

/** Folds the frame if this release can, after the checks that the release which stored it may have lacked. */
async function retry(query: Query, parts: RelayParts, roster: Roster, place: Place): Promise<void> {
  const { log, position } = place;
  const at = [log, position];
  await query("SELECT FROM logs WHERE id = $1 FOR UPDATE", log);
  const [row] = await query<ParcelRow>(
    // Where only a body is malformed, the header is folded already.
    `SELECT bytes, b.* FROM frames f, ${BODY_COLUMNS}
     WHERE ${AT} AND unread AND NOT EXISTS (SELECT FROM changes WHERE ${AT} AND kind IS NOT NULL)`,
    ...at,
  );
  if (!row) return;
  const found = parcelOf(row);
  const { frame } = found;
  const bodies = soundBodies(found);
  const unsound = found.bodies.flatMap((body, index) => (body && !bodies[index] ? index : []));
  if (unsound.length > 0) await query(`DELETE FROM changes WHERE ${AT} AND index = ANY($3)`, ...at, unsound);
  if (!foldableChanges(frame.header)) return;

  const nowMs = parts.clock.now();
  const workspace = unescapeName<Workspace>(place.workspace);
  const fault = faultOfFrame({ frame, bodies }, { workspace, local: false }, roster);
  if (fault) {
    const detail = { workspace, cause: `Frame ${shortId(frame.id)} ${fault}.` };
    return recordEvent(query, { type: "fold_refused", at: nowMs, detail });
  }
  await query(`DELETE FROM changes WHERE ${AT}`, ...at);
  await query(`UPDATE frames SET unread = $3 WHERE ${AT}`, ...at, relayProjector.isUnread({ frame, bodies }));
  await relayProjector.fold(query, [{ frame, bodies, log, position, source: null, storedAt: nowMs }]);
  await followPurges(query, parts, [found]);
}

/** Each process tries each unread frame once: another release may have stored it, before or since this one started. */
export class UnreadFrames {
  /** The last position tried, by log. */
  private readonly tried = new Map<number, number>();

  constructor(private readonly parts: RelayParts) {}

  async fold(signal: AbortSignal): Promise<void> {
    const { parts, tried } = this;
    const places = await parts.database.query<Place>(
      `SELECT f.log, l.workspace, f.position FROM frames f JOIN logs l ON l.id = f.log
       WHERE unread AND f.position > coalesce(($1::jsonb ->> f.log::text)::bigint, 0) ORDER BY f.log, f.position`,
      JSON.stringify(Object.fromEntries(tried)),
    );
    if (places.length === 0) return;
    const roster = await parts.roster();
    for (const place of places) {
      if (signal.aborted) return;
      await parts.database.transaction((query) => retry(query, parts, roster, place));
      tried.set(place.log, place.position);
    }
  }
}
