import { existsSync } from "node:fs";
import type { Clock, Random } from "../clock.js";
import { FleetmemError } from "../errors.js";
import { loadOrCreateKey, readKeyFile } from "../log/key-file.js";
import type { NodeKey } from "../log/keys.js";
import type { Database } from "../log/postgres/database.js";
import { migrate, versionOf } from "../log/postgres/schema.js";
import { type Fingerprint, shortId } from "../names.js";
import { createHome, type Home } from "../store/home.js";
import { claim, readSettings } from "./settings.js";

// A relay's identity is the key in each replica's home. The database holds only its fingerprint, so whoever reads the
// database or a dump cannot pose as the hub.

interface Place {
  database: Database;
  home: Home;
  clock: Clock;
  random: Random;
}

/** Claims an empty database. */
async function found({ database, home, random }: Place): Promise<void> {
  if (existsSync(home.databaseFile)) {
    throw new FleetmemError(
      "invalid_input",
      `${home.dir} holds a node on SQLite, and ${database.label} is empty.`,
      "Run `fleetmem store copy` to move this hub there, or use a new --home for a new fleet.",
    );
  }
  createHome(home);
  await claim(database.query, loadOrCreateKey(home.keyFile, random).fingerprint);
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
  if (key?.fingerprint === node) return { key, fleet: fleet ?? node };
  throw new FleetmemError(
    "peer_identity_mismatch",
    `${database.label} belongs to the hub ${shortId(node)}, and ${home.dir} has ${key ? `the key ${shortId(key.fingerprint)}` : "no key"}.`,
    "Copy node.key from the home of a replica into a new folder, and name that with --home.",
  );
}
