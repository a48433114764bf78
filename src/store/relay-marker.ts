import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { FleetmemError } from "../errors.js";
import type { Home } from "./home.js";
import { writeWhole } from "./whole-file.js";

// A relay's home holds only a key, so without a marker it looks like a node that has yet to make its database.

function markerOf(home: Home): string {
  return join(home.dir, "relay.txt");
}

/** `label` names the database without its password. */
export function markRelayHome(home: Home, label: string): void {
  const text = `${label}\n`;
  try {
    if (!existsSync(markerOf(home)) || readFileSync(markerOf(home), "utf8") !== text) writeWhole(markerOf(home), text);
  } catch {
    // A replica may have its key on a read-only mount, where no database can be made by mistake either.
  }
}

export function isRelayHome(home: Home): boolean {
  return existsSync(markerOf(home));
}

export function refuseRelayHome(home: Home): void {
  if (!isRelayHome(home)) return;
  const marker = markerOf(home);
  throw new FleetmemError(
    "invalid_input",
    `${home.dir} is the home of a hub on PostgreSQL (${readFileSync(marker, "utf8").trim()}), and no database was named.`,
    `Add --store URL, or set FLEETMEM_STORE. If the hub has left PostgreSQL, delete ${marker}.`,
  );
}
