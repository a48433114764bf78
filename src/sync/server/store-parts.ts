import { within } from "../../clock.js";
import { FleetmemError } from "../../errors.js";
import { LIMITS } from "../../limits.js";
import type { LogHead } from "../../log/port.js";
import type { Workspace } from "../../names.js";
import { diskTroubleOf } from "../../store/failures.js";
import { refuseCutOff } from "../protocol/admission.js";
import type { Mesh } from "../protocol/mesh.js";
import type { Part, Request } from "../protocol/messages.js";
import type { ReceiveResult } from "../protocol/receive-result.js";
import { receive } from "../protocol/receiving.js";
import { isShared, noticeLostLog } from "../protocol/sending.js";
import { pairOf, type RequestContext } from "./host.js";

// The first half of answering an exchange: storing what the dialer brought.

/** Only the workspaces that both nodes share have an entry. */
export type ReceiveResults = Map<Workspace, ReceiveResult>;

/** A node that cannot store can still be read from, so this stops one workspace's incoming frames and not the exchange. */
function refusedByDisk({ host, roster }: RequestContext, error: unknown): ReceiveResult {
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

/** Stores what came for each shared workspace. `context.roster` is kept current. */
async function storeParts(
  context: RequestContext,
  parts: readonly Part[],
  held: ReadonlyMap<Workspace, LogHead>,
): Promise<ReceiveResults> {
  const pair = pairOf(context);
  const local = new Set(await pair.log.localWorkspaces());
  const results: ReceiveResults = new Map();
  for (const part of parts) {
    const { workspace } = part;
    if (local.has(workspace) || !isShared(context.roster, pair, workspace)) continue;
    if (!held.has(workspace)) await noticeLostLog(pair, workspace, part.cursors);
    const received = await receive(pair, part, context.roster).catch((error) => refusedByDisk(context, error));
    results.set(workspace, received);
    // The roster comes first in a request, so the frames behind it are judged by what it brought.
    if (workspace === context.roster.log && received.stored > 0) {
      context.roster = await context.host.roster();
      refuseCutOff(context.roster, context.peer);
    }
  }
  return results;
}

/**
 * A dialer's rounds run one at a time, so one that waited out a stuck write lock would hold up that node's reads.
 * It is answered as if it had brought nothing, and the dialer offers its frames again.
 */
export async function storeUnlessLocked(
  context: RequestContext,
  { parts, fresh }: Request<"exchange">,
  held: ReadonlyMap<Workspace, LogHead>,
): Promise<ReceiveResults> {
  const { clock, isLocked } = context.host;
  if (!isLocked || !parts.some((part) => part.batch || part.bodies?.length)) return storeParts(context, parts, held);
  if (!(fresh && isLocked())) {
    const taking = storeParts(context, parts, held);
    do {
      const results = await within(clock, LIMITS.lockedAnswerMs, taking);
      if (results) return results;
    } while (!isLocked());
  }
  return storeParts(context, parts.map(withoutFrames), held);
}

export async function takeTurnsAsking(
  context: RequestContext,
  mesh: Mesh,
  parts: readonly Part[],
  results: ReceiveResults,
): Promise<void> {
  for (const part of parts) {
    const first = results.get(part.workspace);
    const again = (): Promise<ReceiveResult> => receive(pairOf(context), part, context.roster);
    if (first) results.set(part.workspace, await mesh.takeTurnAsking(`from ${context.peer}`, part, first, again));
  }
}
