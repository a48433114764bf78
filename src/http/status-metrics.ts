import type { Registry } from "prom-client";
import { gauge, type Reading } from "../monitoring/registry.js";
import type { Status } from "../workflows/status/operations.js";

/** Gauges of what `status` reports, so that the two cannot disagree. */
export function addStatus(registry: Registry, status: Status, nowMs: number): void {
  const add = (name: string, help: string, reading: Reading, labelNames: string[] = []): void =>
    gauge(registry, { name: `fleetmem_${name}`, help, labelNames, read: () => reading });
  const each =
    <Item>(items: Item[], labelNames: string[], valuesOf: (item: Item) => string[]) =>
    (name: string, help: string, read: (item: Item) => number | boolean): void => {
      const labelsOf = (item: Item): Record<string, string> =>
        Object.fromEntries(valuesOf(item).map((value, index) => [labelNames[index], value]));
      const reading = items.map((item) => [labelsOf(item), Number(read(item))] as const);
      add(name, help, reading, labelNames);
    };
  const ageSec = (time: string | null): number => (time ? Math.max(nowMs - Date.parse(time), 0) / 1000 : Infinity);

  const { name, fingerprint, mode, embeddings } = status;
  add("node_info", "Who this node is.", [[{ name, fingerprint, mode }, 1]], ["name", "fingerprint", "mode"]);
  add("pending_frames", "Frames that no peer has confirmed; in a quorum, too few.", status.pending);
  add("needs_reseed", "1 if this node must reseed.", Number(status.needsReseed));
  add("unread_frames", "Frames that this release cannot read.", status.unread);
  add("unavailable_versions", "Live versions whose text has not arrived.", status.unavailable);
  add("pending_purges", "Purges that have not finished.", status.purges.pending);
  add("backup_failing", "1 if backups fail or are overdue.", Number(Boolean(status.backups?.problem)));
  add("embedding_queue_depth", "Records that wait for a vector.", embeddings.pending);
  add("embedding_failed_records", "Records that the embedder refused.", embeddings.failed);
  add("embedder_failing", "1 if the embedder failed when it was last used.", Number(embeddings.error !== null));

  const link = each(status.links, ["peer", "address"], (one) => [one.name ?? "", one.address]);
  link("link_up", "1 if the last exchange worked.", ({ state }) => state === "synced" || state === "pending");
  link("link_refused", "1 if the peer has another key, or turns this node away.", ({ state }) => state === "refused");
  link("link_lag_seconds", "Time since the last complete catch-up.", ({ lastSyncAt }) => ageSec(lastSyncAt));
  link("link_pending_frames", "Frames that the peer has not confirmed.", ({ pending }) => pending);
  link("link_clock_lead_seconds", "How far the peer's clock is ahead.", ({ clockLeadSec }) => clockLeadSec ?? 0);
  link("link_quorum_disagrees", "1 if the peer's quorum settings differ.", ({ disagreement }) => disagreement !== null);

  const edge = each(status.edges, ["peer", "fingerprint"], (one) => [one.name, one.fingerprint]);
  edge("edge_silence_seconds", "Time since the edge last called.", ({ lastSeenAt }) => ageSec(lastSeenAt));
  edge("edge_behind_frames", "Frames that the edge has not read.", ({ behind }) => behind);

  const vault = each(status.vaults, ["location"], (one) => [one.location]);
  vault("vault_up", "1 if the last sync worked.", ({ error }) => error === null);
  vault("vault_lag_seconds", "Time since the vault was last read.", ({ lastSyncAt }) => ageSec(lastSyncAt));
  vault("vault_pending_frames", "Frames that the vault lacks.", ({ pending }) => pending);
  vault("vault_missing_frames", "Frames that the vault tells of, and that have not arrived.", ({ missing }) => missing);
  vault("vault_unreadable_files", "Files of the vault that cannot be read.", ({ unreadable }) => unreadable);

  const workspace = each(status.workspaces, ["workspace"], (one) => [one.name]);
  workspace("memories", "Live memories.", ({ memories }) => memories);
  workspace("conflicts", "Records with more than one head.", ({ conflicts }) => conflicts);
}
