import { createReadStream, existsSync } from "node:fs";
import { isoTime } from "../../../clock.js";
import { FleetmemError, messageOf, systemCodeOf } from "../../../errors.js";
import type { Frame } from "../../../log/frame.js";
import { epochMsOf } from "../../../log/hybrid-time.js";
import { readKeyFile } from "../../../log/key-file.js";
import { type Fingerprint, type FrameId, shortId } from "../../../names.js";
import { asStorageError } from "../../../store/failures.js";
import type { Home } from "../../../store/home.js";
import { openPinned } from "../../../store/snapshots.js";
import { type BundleOrigin, checkBundle, type FrameVisitor } from "./check-bundle.js";
import { Problems, type Verdict } from "./problems.js";

export interface BundleQuestion {
  bundle: string;
  /** An earlier bundle, all of whose frames this one must hold. */
  against?: string | undefined;
  /** The founder's fingerprint, from a source that the checker trusts. */
  fleet?: string | undefined;
}

export interface BundleVerdict extends Verdict {
  frames: number;
  bundle: BundleOrigin | null;
}

/** Small enough that checking one piece's signatures does not hold up other calls. */
const READ_BYTES = 32 * 1024;

async function checkFile(file: string, problems: Problems, visit: FrameVisitor): Promise<BundleOrigin | undefined> {
  try {
    return await checkBundle(createReadStream(file, { highWaterMark: READ_BYTES }), problems, visit);
  } catch (error) {
    if (error instanceof FleetmemError || !/^E[A-Z]+$/.test(systemCodeOf(error))) throw error;
    throw new FleetmemError(
      systemCodeOf(error) === "ENOENT" ? "not_found" : "invalid_input",
      `Cannot read ${file}: ${messageOf(error)}.`,
      "Give a file that `fleetmem audit --bundle` wrote.",
    );
  }
}

function reportRemoved(
  problems: Problems,
  { id, workspace, header }: Frame,
  { createdAt }: BundleOrigin,
  from: string,
): void {
  const author = header ? ` by ${header.agent} at ${isoTime(epochMsOf(header.time))}` : "";
  problems.add(
    "removed",
    workspace,
    `Frame ${shortId(id)}${author} is in the bundle of ${createdAt}, and not in ${from}.`,
  );
}

/** Headers are never collected, so a frame that an earlier bundle has and `holds` denies was removed. */
export async function checkAgainst(
  earlier: string,
  holds: (id: FrameId) => boolean,
  from: string,
  problems: Problems,
): Promise<void> {
  await checkFile(earlier, problems, (frame, origin) => {
    if (!holds(frame.id)) reportRemoved(problems, frame, origin, from);
  });
}

/** Compares the fleet that the user named, if any, with the one that a bundle, a node or a hub belongs to. */
export function checkFleet(
  named: string | undefined,
  fleet: string,
  of: "bundle" | "node" | "hub",
  problems: Problems,
): void {
  if (named === undefined || named.trim().toLowerCase() === fleet) return;
  const start = of === "bundle" ? "The bundle is from" : `This ${of} is in`;
  problems.add(of === "bundle" ? "bundle" : "log", null, `${start} the fleet ${fleet}, not the one that was named.`);
}

/** Reads a home's log, if there is one, without creating or changing anything. */
function peekAt(home: Home): { node: Fingerprint; holds(id: FrameId): boolean; close(): void } | undefined {
  if (!existsSync(home.keyFile) || !existsSync(home.databaseFile)) return undefined;
  try {
    const node = readKeyFile(home.keyFile).fingerprint;
    const db = openPinned(home.databaseFile);
    const holds = (id: FrameId): boolean =>
      db.prepare("SELECT 1 FROM frames WHERE id = unhex(?)").get(id) !== undefined;
    return { node, holds, close: () => db.close() };
  } catch {
    // A bundle needs no home, so a broken one does not stand in its way.
    return undefined;
  }
}

/** Checks a bundle by itself. On the node that wrote it, it also shows whether history has been removed since. */
export async function verifyBundle({ bundle, against, fleet }: BundleQuestion, home: Home): Promise<BundleVerdict> {
  const problems = new Problems();
  const ids = new Set<FrameId>();
  const own = peekAt(home);
  try {
    const origin = await checkFile(bundle, problems, (frame, from) => {
      if (against !== undefined) ids.add(frame.id);
      if (own?.node === from.node && !own.holds(frame.id)) reportRemoved(problems, frame, from, "this node's log");
    });
    if (origin) checkFleet(fleet, origin.fleet, "bundle", problems);
    if (against !== undefined) await checkAgainst(against, (id) => ids.has(id), "the later one", problems);
    return { ...problems.verdict(), frames: origin?.frames ?? 0, bundle: origin ?? null };
  } catch (error) {
    throw asStorageError(error, home.databaseFile);
  } finally {
    own?.close();
  }
}
