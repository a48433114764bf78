import type { Query } from "../log/postgres/database.js";
import type { Fingerprint } from "../names.js";
import { DEFAULTS, type Settings } from "../store/settings.js";

/** Those of a node's settings that mean something to a relay. */
export const RELAY_SETTINGS = [
  "retention",
  "retention.expired",
  "fleet",
  "served",
  "clock",
  "collectedAt",
  "refillingSince",
  "refill",
  "voter",
] as const;

export interface RelaySettings extends Pick<Settings, (typeof RELAY_SETTINGS)[number]> {
  /** The key that every replica must hold. Null in a database that no hub has claimed. */
  node: Fingerprint | null;
  /** Of the replica that started last. */
  api: Settings["api"];
}

/** Read from the database each time, so every replica obeys a change at once. */
export async function readSettings(query: Query): Promise<RelaySettings> {
  const rows = await query<{ key: string; value: unknown }>("SELECT key, value FROM settings");
  return { ...DEFAULTS, node: null, ...Object.fromEntries(rows.map(({ key, value }) => [key, value])) };
}

export async function saveSettings(query: Query, settings: Partial<RelaySettings>): Promise<void> {
  await query(
    "INSERT INTO settings SELECT * FROM json_each($1) ORDER BY key ON CONFLICT (key) DO UPDATE SET value = excluded.value",
    JSON.stringify(settings),
  );
}

/** Makes replicas take turns until the transaction ends, by the one row that is always there. */
export async function lockSettings(query: Query): Promise<void> {
  await query("SELECT FROM settings WHERE key = 'node' FOR UPDATE");
}

/** Makes the database this key's, if it is nobody's. Of transactions that race, one gets true. */
export async function claim(query: Query, node: Fingerprint): Promise<boolean> {
  const insert = "INSERT INTO settings VALUES ('node', $1) ON CONFLICT DO NOTHING RETURNING key";
  return (await query(insert, JSON.stringify(node))).length > 0;
}
