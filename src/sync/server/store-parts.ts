import { within } from "../../clock.js";
import { FleetmemError } from "../../errors.js";
import { LIMITS } from "../../limits.js";
import type { LogHead } from "../../log/port.js";
import type { Workspace } from "../../names.js";
import { diskTroubleOf } from "../../store/failures.js";
import { refuseCutOff } from "../protocol/admission.js";
import type { Intake } from "../protocol/intake.js";
import type { Mesh } from "../protocol/mesh.js";
import type { Part, Request } from "../protocol/messages.js";
import { receive } from "../protocol/receiving.js";
import { isShared, noticeLostLog } from "../protocol/sending.js";
import { sideOf, type Visit } from "./host.js";

// The first half of answering an exchange: storing what the dialer brought.

/** Only the workspaces that both nodes share have an entry. */
export type Intakes = Map<Workspace, Intake>;

/** A node that cannot store can still be read from, so this stops one workspace's intake and not the exchange. */
function refusedByDisk({ host, roster }: Visit, error: unknown): Intake {
  const trouble = diskTroubleOf(error);
  if (!trouble) throw error;
  const name = roster.nameOf(host.key.fingerprint);
  const fault = new FleetmemError(
    "peer_unreachable",
    `The node ${name} cannot store writes: ${trouble}.`,
    `Free some space on ${name}, or check its disk. Writes are safe here, and are sent once it takes them.`,
  );
  return { stored: 0, filled: 0, lacks: [], fault };
}

function withoutFrames({ workspace, head, cursors }: Part): Part {
  return { workspace, head, cursors };
}

/** Stores what came for each shared workspace. `visit.roster` is kept current. */
async function takeIn(visit: Visit, parts: readonly Part[], held: ReadonlyMap<Workspace, LogHead>): Promise<Intakes> {
  const side = sideOf(visit);
  const local = new Set(await side.log.localWorkspaces());
  const intakes: Intakes = new Map();
  for (const part of parts) {
    const { workspace } = part;
    if (local.has(workspace) || !isShared(visit.roster, side, workspace)) continue;
    if (!held.has(workspace)) await noticeLostLog(side, workspace, part.cursors);
    const intake = await receive(side, part, visit.roster).catch((error) => refusedByDisk(visit, error));
    intakes.set(workspace, intake);
    // The roster comes first in a request, so the frames behind it are judged by what it brought.
    if (workspace === visit.roster.log && intake.stored > 0) {
      visit.roster = await visit.host.roster();
      refuseCutOff(visit.roster, visit.peer);
    }
  }
  return intakes;
}

/**
 * A dialer's rounds run one at a time, so one that waited out a stuck write lock would hold up that node's reads.
 * It is answered as if it had brought nothing, and the dialer offers its frames again.
 */
export async function takeInUnlessLocked(
  visit: Visit,
  { parts, fresh }: Request<"exchange">,
  held: ReadonlyMap<Workspace, LogHead>,
): Promise<Intakes> {
  const { clock, isLocked } = visit.host;
  if (!isLocked || !parts.some((part) => part.batch || part.bodies?.length)) return takeIn(visit, parts, held);
  if (!(fresh && isLocked())) {
    const taking = takeIn(visit, parts, held);
    do {
      const intakes = await within(clock, LIMITS.lockedAnswerMs, taking);
      if (intakes) return intakes;
    } while (!isLocked());
  }
  return takeIn(visit, parts.map(withoutFrames), held);
}

export async function takeTurnsAsking(
  visit: Visit,
  mesh: Mesh,
  parts: readonly Part[],
  intakes: Intakes,
): Promise<void> {
  for (const part of parts) {
    const first = intakes.get(part.workspace);
    const again = (): Promise<Intake> => receive(sideOf(visit), part, visit.roster);
    if (first) intakes.set(part.workspace, await mesh.takeTurnAsking(`from ${visit.peer}`, part, first, again));
  }
}
