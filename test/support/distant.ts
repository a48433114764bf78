import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import Sqlite from "better-sqlite3";
import { CliHome } from "../../scripts/fleet/home.js";
import { type LinkSpeed, slowLinkTo } from "../../scripts/fleet/slow-link.js";
import { IDENTITY } from "./processes.js";

const FAST = { roundTripMs: 0, bytesPerSec: Infinity };

/** A hub in a real process, and edges that each reach it by a link of their own. Takes a test's context. */
export async function distantFleet({ onTestFinished }) {
  const root = mkdtempSync(join(tmpdir(), "fleetmem-"));
  onTestFinished(() => rmSync(root, { recursive: true, force: true, maxRetries: 5 }));
  const defer = (cleanUp) => onTestFinished(async () => void (await cleanUp()));
  const homeOf = (name: string) => new CliHome(join(root, name), { HOME: root, ...IDENTITY }, defer);
  const hub = homeOf("hub");
  const { listen } = await hub.serve();

  /** It joins at full speed, and only then does its link slow down. */
  const edgeAt = async (name: string, speed: LinkSpeed) => {
    const link = await slowLinkTo(listen, { ...FAST });
    defer(link.close);
    const edge = homeOf(name);
    await edge.join(hub, name, "--address", link.url);
    Object.assign(link.speed, speed);
    return edge;
  };
  return { root, hub, edgeAt };
}

/** The process to which a command has left its sync, if there is one. */
export function backgroundPid(home: CliHome): number | undefined {
  const db = new Sqlite(join(home.dir, "fleetmem.db"), { readonly: true });
  try {
    return db.prepare("SELECT value ->> 'pid' FROM settings WHERE key = 'backgroundLease'").pluck().get() ?? undefined;
  } finally {
    db.close();
  }
}
