import * as z from "zod";
import type { Call } from "../../call/call.js";
import type { Uses } from "../../call/parts.js";
import type { RecordId, Workspace } from "../../names.js";
import { foldableChanges } from "../../records/kinds.js";
import { isNewer, lackedBy, type Software } from "../../release.js";
import { holdersOf, neighboursIn } from "../../sync/client/holders.js";
import type { LagParts } from "../../sync/peers/freshness.js";
import { DOCUMENT } from "../documents/kinds.js";
import { ownName } from "../fleet/names.js";
import { MESSAGE } from "../messages/kinds.js";
import { TASK } from "../tasks/kinds.js";

type Parts = LagParts & Uses<"hostName" | "records" | "replication">;

// A node cannot purge what it cannot read, so a purge names the nodes that keep some of the text until they are upgraded.

export interface PurgeUpgrades {
  mustUpgrade: string[];
  notice?: string;
}

export function mustUpgradeSchema(): z.ZodOptional<z.ZodArray<z.ZodString>> {
  return z.array(z.string()).optional().describe("After a purge: the nodes that may keep some text until upgraded");
}

/** Whether a frame that this release cannot fold names one of the records, or may: its header is unreadable too. */
function isInUnreadFrame(
  { parts }: Call<Uses<"frames" | "store">>,
  workspace: Workspace,
  ids: ReadonlySet<RecordId>,
): boolean {
  const { store, frames } = parts;
  const log = frames.logOf(workspace)?.log ?? 0;
  const query = "SELECT position FROM unread_frames CROSS JOIN frames USING (seq) WHERE log = ?";
  return store
    .values<[number]>(query)
    .all(log)
    .some(([position]) => {
      const header = frames.after(log, position - 1, 1)[0]?.frame.header;
      return !header || (!foldableChanges(header) && header.changes.some(({ record }) => ids.has(record)));
    });
}

export async function upgradesForPurge(
  call: Call<Parts>,
  workspace: Workspace,
  ids: readonly RecordId[],
): Promise<PurgeUpgrades> {
  const { parts } = call;
  const isUnread = isInUnreadFrame(call, workspace, new Set(ids));
  const hasDocument = ids.some((id) => parts.records.find(workspace, id, DOCUMENT));
  const hasMail = ids.some(
    (id) => parts.records.find(workspace, id, TASK) ?? parts.records.find(workspace, id, MESSAGE),
  );
  if (!isUnread && !hasDocument && !hasMail) return { mustUpgrade: [] };

  const isTooOld = (software: Software | undefined): boolean =>
    !software ||
    (isUnread && !isNewer(software)) ||
    (hasDocument && lackedBy(software).includes("proposal-purge")) ||
    (hasMail && lackedBy(software).includes("tasks"));
  const { known, silent } = call.caller.local ? neighboursIn(parts, workspace) : await holdersOf(parts, workspace);
  const roster = parts.membership.roster();
  const others = [...known].filter(([, { software }]) => isTooOld(software)).map(([node]) => roster.nameOf(node));
  const mustUpgrade = [...(isUnread ? [ownName(parts, roster)] : []), ...others.sort()];
  if (mustUpgrade.length === 0) return { mustUpgrade };

  const kept = isUnread || hasMail ? "text in frames that they cannot read" : "a proposal that was made offline";
  const unasked = silent.map(({ fingerprint, address }) => (fingerprint ? roster.nameOf(fingerprint) : address));
  const notice =
    `The purge is complete only once fleetmem is upgraded on ${mustUpgrade.join(", ")}: until then they may keep ${kept}.` +
    (unasked.length > 0 ? ` The same may hold for the edges of ${unasked.join(", ")}.` : "");
  return { mustUpgrade, notice };
}
