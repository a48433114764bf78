import { existsSync } from "node:fs";
import type { OutputOf } from "../catalog.js";
import { FleetmemError } from "../errors.js";
import { encodeKeyBackup } from "../features/maintenance/key-backup.js";
import { decodeRoster, emptyProfile, encodeRoster, readProfile } from "../features/maintenance/profile.js";
import { loadOrCreateKey, readKeyFile } from "../log/key-file.js";
import type { NodeKey } from "../log/keys.js";
import { appendFrames } from "../log/postgres/frames.js";
import { migrate, versionOf } from "../log/postgres/migrate.js";
import { type Fingerprint, shortId } from "../names.js";
import { Roster } from "../roster/roster.js";
import { createHome } from "../store/home.js";
import { isRelayHome, markRelayHome } from "../store/relay-marker.js";
import { lostVoter } from "../store/settings.js";
import { requireNewFile, writeOutput } from "../store/whole-file.js";
import { refillFrom } from "../sync/protocol/refill.js";
import type { RelayParts } from "./parts.js";
import { relayProjector } from "./projector.js";
import { claim, type RelaySettings, readSettings, saveSettings } from "./settings.js";

// A relay's identity is the key in each replica's home. The database holds only its fingerprint, so whoever reads the
// database or a dump cannot pose as the hub.

type IdentityParts = Pick<RelayParts, "clock" | "database" | "home" | "random">;

/** Of a profile's settings, those that mean something to a relay. */
function profileSettings(all: Partial<RelaySettings>): Partial<RelaySettings> {
  const { fleet, retention, served } = all;
  return { fleet, retention, served, "retention.expired": all["retention.expired"] };
}

/** Claims an empty database. A home that was recovered from an exported key brings its fleet and its roster. */
async function found({ database, home, clock, random }: IdentityParts): Promise<void> {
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
  const settings = profileSettings(profile.settings);
  const roster = new Roster(settings.fleet ?? key.fingerprint);
  const arrivals = decodeRoster(profile, roster).map((parcel) => ({ ...parcel, source: null, storedAt: clock.now() }));
  // A hub that has served before, and now finds an empty database, has lost what it held.
  const refillingSince = settings.served || isRelayHome(home) ? clock.now() : null;
  const voter = refillingSince === null ? {} : lostVoter(refillingSince);
  await database.transaction(async (query) => {
    if (!(await claim(query, key.fingerprint))) return;
    await saveSettings(query, { ...settings, refillingSince, refill: refillFrom(roster), voter });
    await appendFrames(query, { projector: relayProjector, random }, arrivals);
  });
}

/** Opens the hub that a database holds, if this home has its key. Only `mayFound` puts a hub into an empty one. */
export async function identify(parts: IdentityParts, mayFound: boolean): Promise<{ key: NodeKey; fleet: Fingerprint }> {
  const { database, home } = parts;
  const noHub = new FleetmemError(
    "not_found",
    `${database.label} holds no hub.`,
    "Start one there with `fleetmem serve --store`, or move one there with `fleetmem store copy`.",
  );
  if (!mayFound && (await versionOf(database.query)) === 0) throw noHub;
  await migrate(database);
  if (mayFound && !(await readSettings(database.query)).node) await found(parts);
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

export async function exportKey(parts: RelayParts, input: { file: string }): Promise<OutputOf<"keyExport">> {
  const { key, fleet } = parts;
  const file = requireNewFile(input.file);
  const settings = profileSettings({ ...(await readSettings(parts.database.query)), fleet });
  const roster = encodeRoster(await parts.roster(), key);
  await writeOutput(file, encodeKeyBackup(key, { ...emptyProfile(key), settings, roster }));
  return { file, fingerprint: key.fingerprint, fleet };
}
