import { existsSync } from "node:fs";
import type { Clock, Random } from "../clock.js";
import { FleetmemError } from "../errors.js";
import { encodeKeyBackup } from "../features/maintenance/key-backup.js";
import { emptyProfile, fromProfileEntry, readProfile, toProfileEntry } from "../features/maintenance/profile.js";
import { loadOrCreateKey, readKeyFile } from "../log/key-file.js";
import type { NodeKey } from "../log/keys.js";
import type { Database } from "../log/postgres/database.js";
import { appendFrames } from "../log/postgres/frames.js";
import { migrate, versionOf } from "../log/postgres/migrate.js";
import { type Fingerprint, shortId } from "../names.js";
import { Roster } from "../roster/roster.js";
import { createHome, type Home } from "../store/home.js";
import { isRelayHome, markRelayHome } from "../store/relay-marker.js";
import { requireNewFile, writeOutput } from "../store/whole-file.js";
import { objectionTo } from "../sync/protocol/admission.js";
import { refillFrom } from "../sync/protocol/refill.js";
import type { RelayParts } from "./parts.js";
import { relayProjector } from "./projector.js";
import { claim, type RelaySettings, readSettings, saveSettings } from "./settings.js";

// A relay's identity is the key in each replica's home. The database holds only its fingerprint, so whoever reads the
// database or a dump cannot pose as the hub.

interface Place {
  database: Database;
  home: Home;
  clock: Clock;
  random: Random;
}

/** Claims an empty database. A home that was recovered from an exported key brings its fleet and its roster. */
async function found({ database, home, clock, random }: Place): Promise<void> {
  if (existsSync(home.databaseFile)) {
    throw new FleetmemError(
      "invalid_input",
      `${home.dir} holds a node on SQLite, and ${database.label} is empty.`,
      "Run `fleetmem store copy` to move this hub there, or use a new --home for a new fleet.",
    );
  }
  createHome(home);
  const key = loadOrCreateKey(home.keyFile, random);
  const saved = readProfile(home);
  const profile = saved?.node === key.fingerprint ? saved : emptyProfile(key);
  const { fleet, retention, served, "retention.expired": expired } = profile.settings as Partial<RelaySettings>;
  const roster = new Roster(fleet ?? key.fingerprint);
  const arrivals = profile.roster.map(fromProfileEntry).flatMap((parcel) => {
    if (!parcel || objectionTo(parcel, roster.log, roster)) return [];
    roster.add(parcel);
    return { ...parcel, source: null, storedAt: clock.now() };
  });
  // A hub that has served before, and now finds an empty database, has lost what it held.
  const refillingSince = served || isRelayHome(home) ? clock.now() : null;
  await database.transaction(async (query) => {
    if (!(await claim(query, key.fingerprint))) return;
    await saveSettings(query, {
      fleet,
      retention,
      served,
      refillingSince,
      refill: refillFrom(roster),
      "retention.expired": expired,
    });
    await appendFrames(query, { projector: relayProjector, random }, arrivals);
  });
}

/** Opens the hub that a database holds, if this home has its key. Only `mayFound` puts a hub into an empty one. */
export async function identify(place: Place, mayFound: boolean): Promise<{ key: NodeKey; fleet: Fingerprint }> {
  const { database, home } = place;
  const noHub = new FleetmemError(
    "not_found",
    `${database.label} holds no hub.`,
    "Start one there with `fleetmem serve --store`, or move one there with `fleetmem store copy`.",
  );
  if (!mayFound && (await versionOf(database.query)) === 0) throw noHub;
  await migrate(database);
  if (mayFound && !(await readSettings(database.query)).node) await found(place);
  const { node, fleet } = await readSettings(database.query);
  if (!node) throw noHub;
  const key = existsSync(home.keyFile) ? readKeyFile(home.keyFile) : undefined;
  if (key?.fingerprint === node) {
    markRelayHome(home, database.label);
    return { key, fleet: fleet ?? node };
  }
  throw new FleetmemError(
    "peer_identity_mismatch",
    `${database.label} belongs to the hub ${shortId(node)}, and ${home.dir} has ${key ? `the key ${shortId(key.fingerprint)}` : "no key"}.`,
    "Run `fleetmem key export FILE` on a replica, then `fleetmem serve --recover FILE` here with a new --home. If every copy of the key is lost, see `fleetmem refound --help`.",
  );
}

export async function exportKey(
  parts: RelayParts,
  typed: string,
): Promise<{ file: string; fingerprint: string; fleet: string }> {
  const { key, fleet } = parts;
  const file = requireNewFile(typed);
  const { retention, served, "retention.expired": expired } = await readSettings(parts.database.query);
  const roster = (await parts.roster()).lastingParcels(key.fingerprint).map(toProfileEntry);
  await writeOutput(
    file,
    encodeKeyBackup(key, {
      ...emptyProfile(key),
      settings: { fleet, retention, served, "retention.expired": expired },
      roster,
    }),
  );
  return { file, fingerprint: key.fingerprint, fleet };
}
