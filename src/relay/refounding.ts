import { existsSync } from "node:fs";
import { systemEnvironment } from "../environment.js";
import { FleetmemError } from "../errors.js";
import { type Refounded, reportRefounded } from "../features/fleet/operations/refound.js";
import { loadOrCreateKey, readKeyFile } from "../log/key-file.js";
import { Database } from "../log/postgres/database.js";
import { appendFrames } from "../log/postgres/frames.js";
import { PostgresLog } from "../log/postgres/log.js";
import { migrate, versionOf } from "../log/postgres/migrate.js";
import { refoundedRoster } from "../roster/refounding.js";
import { createHome, locateHome } from "../store/home.js";
import { markRelayHome } from "../store/relay-marker.js";
import { relayProjector } from "./projector.js";
import { rosterReader } from "./roster.js";
import { readSettings, saveSettings } from "./settings.js";

interface RefoundOptions {
  home: string | undefined;
  store: string;
  dryRun?: boolean | undefined;
}

/** Gives a database whose hub has lost its key to a new key, as the founder of a new fleet. Every frame stays. */
export async function refoundRelay({ home: given, store, dryRun }: RefoundOptions): Promise<Refounded> {
  const { clock, random } = systemEnvironment();
  const home = locateHome(given);
  const database = new Database(store);
  try {
    const { node, fleet } = (await versionOf(database.query)) > 0 ? await readSettings(database.query) : { node: null };
    if (!node) throw new FleetmemError("not_found", `${database.label} holds no hub.`, "Check the URL.");
    if (existsSync(home.keyFile) && readKeyFile(home.keyFile).fingerprint === node) {
      const message = `${home.dir} has the hub's key, so there is nothing to replace.`;
      throw new FleetmemError("invalid_input", message, "Start it with `fleetmem serve --store URL`.");
    }
    if (existsSync(home.databaseFile)) {
      throw new FleetmemError("invalid_input", `${home.dir} holds a node on SQLite.`, "Use a new --home.");
    }
    const log = new PostgresLog({ database, clock, random, projector: relayProjector });
    const old = await rosterReader(log, clock, fleet ?? node)().finally(() => log.close());
    // The new fleet is named after a key that a dry run does not make.
    if (dryRun) return { ...reportRefounded(old, node), fleet: "" };

    await migrate(database);
    createHome(home);
    const key = loadOrCreateKey(home.keyFile, random);
    const nowMs = clock.now();
    const parcels = refoundedRoster(old, { key, random, nowMs }, old.nameOf(node));
    await database.transaction(async (query) => {
      await saveSettings(query, { node: key.fingerprint, fleet: key.fingerprint });
      const arrivals = parcels.map((parcel) => ({ ...parcel, source: null, storedAt: nowMs }));
      await appendFrames(query, { projector: relayProjector, random }, arrivals);
    });
    markRelayHome(home, database.label);
    return reportRefounded(old, key.fingerprint);
  } finally {
    await database.close();
  }
}
