import type { Clock } from "../clock.js";
import { FleetmemError } from "../errors.js";
import { LIMITS } from "../limits.js";
import type { Parcel } from "../log/frame.js";
import { EMPTY_CHAIN, nextChain } from "../log/ids.js";
import type { FrameLog } from "../log/port.js";
import { batching } from "../log/postgres/batching.js";
import type { Chain, Fingerprint, Position, Workspace } from "../names.js";
import { Roster } from "../roster/roster.js";

/** The frames of a log after one position, up to another. Fewer if the log was replaced meanwhile. */
async function parcelsBetween(log: FrameLog, workspace: Workspace, after: number, end: number): Promise<Parcel[]> {
  const parcels: Parcel[] = [];
  for (let at = after; at < end; at = after + parcels.length) {
    const entries = await log.entries(workspace, at as Position, Math.min(end - at, LIMITS.relayPageRows));
    const page = await log.parcels(
      workspace,
      entries.map(({ id }) => id),
      LIMITS.batchBytes,
    );
    if (page.length === 0) break;
    parcels.push(...page);
  }
  return parcels;
}

/**
 * The roster as the database has it now. Each call compares the log's head, so a revocation holds on every replica
 * as soon as it commits. Only frames that are new since the last call are read.
 */
export function rosterReader(log: FrameLog, clock: Clock, fleet: Fingerprint): () => Promise<Roster> {
  const empty = (): { roster: Roster; position: number; chain: Chain } => ({
    roster: new Roster(fleet),
    position: 0,
    chain: EMPTY_CHAIN,
  });
  let loaded = empty();
  const load = async (): Promise<Roster> => {
    const [{ position, chain } = empty()] = await log.heads([loaded.roster.log]);
    if (chain === loaded.chain) return loaded.roster;
    // If what follows the loaded frames does not lead to the head, the database was restored: read it all.
    for (const from of [loaded, empty()]) {
      const added = await parcelsBetween(log, from.roster.log, from.position, position);
      if (added.reduce((previous, { frame }) => nextChain(previous, frame.id), from.chain) !== chain) continue;
      for (const parcel of added) from.roster.add(parcel);
      loaded = { roster: from.roster, position, chain };
      return from.roster;
    }
    throw new FleetmemError("storage_failed", "The roster's log does not lead to its head.", "Run `fleetmem verify`.");
  };
  const read = batching(clock, async (callers: undefined[]) => {
    const roster = await load();
    return callers.map(() => roster);
  });
  return () => read(undefined);
}
