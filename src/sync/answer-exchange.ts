import { FleetmemError } from "../errors.js";
import type { Roster } from "../fleet/roster.js";
import { LIMITS } from "../limits.js";
import type { LogHead } from "../log/port.js";
import type { Fingerprint, Workspace } from "../names.js";
import { refuseCutOff } from "./answer-join.js";
import type { Host } from "./host.js";
import { faultOf, type Mark, type Part, type Request, type Response } from "./messages.js";
import { type Intake, receive, type Side } from "./receiving.js";
import { Allowance, batchOf, bodiesFor, cursorOf, cursorsToOffer, noticeLostLog, resumePoint } from "./sending.js";

/** A workspace passes between two nodes only if both grants cover it. */
export function isShared(roster: Roster, { self, peer }: Pick<Side, "self" | "peer">, workspace: Workspace): boolean {
  return roster.mayRead(self, workspace) && roster.mayRead(peer, workspace);
}

export function markOf({ workspace, logId, position }: LogHead): Mark {
  return { workspace, logId, position };
}

function notShared(workspace: Workspace): Part {
  const error = new FleetmemError(
    "forbidden",
    `The peer does not share the workspace "${workspace}": it is local there, or outside a grant.`,
    `Share it there with \`fleetmem workspace set W --shared\`, or keep it here with \`--local\`.`,
  );
  return { workspace, cursors: [], fault: faultOf(error) };
}

/** The listener's half of an exchange: take in what came, then send what follows the dialer's cursors. */
export async function answerExchange(
  host: Host,
  peer: Fingerprint,
  request: Request<"exchange">,
): Promise<Response<"exchange">> {
  const { log } = host;
  const side: Side = { log, self: host.key.fingerprint, peer };
  const local = new Set(await log.localWorkspaces());
  const names = request.parts.map((part) => part.workspace);
  const held = new Set((await log.heads(names)).map((head) => head.workspace));
  let roster = await host.roster();

  const intakes = new Map<Workspace, Intake>();
  for (const part of request.parts) {
    const { workspace } = part;
    if (local.has(workspace) || !isShared(roster, side, workspace)) continue;
    if (!held.has(workspace)) await noticeLostLog(side, workspace, part.cursors);
    const intake = await receive(side, part, roster);
    intakes.set(workspace, intake);
    // The roster comes first in a request, so the frames behind it are judged by what it brought.
    if (workspace === roster.log && intake.stored > 0) {
      roster = await host.roster();
      refuseCutOff(roster, peer);
    }
  }

  const isFresh = request.fresh && (await host.catchUp([...intakes.keys()]));
  const heads = new Map((await log.heads(request.listAll ? undefined : names)).map((head) => [head.workspace, head]));
  const cursors = cursorsToOffer(await log.cursors(peer, names));
  const allowance = new Allowance();
  const parts: Part[] = [];
  const read: Mark[] = [];
  for (const { workspace, cursors: theirs, lacks = [], wants = [] } of request.parts) {
    const intake = intakes.get(workspace);
    if (!intake) {
      parts.push(notShared(workspace));
      continue;
    }
    const part: Part = {
      workspace,
      cursors: cursors.get(workspace) ?? [],
      lacks: intake.lacks,
      fault: intake.fault && faultOf(intake.fault),
    };
    parts.push(part);
    const resumed = await resumePoint(side, workspace, heads.get(workspace), theirs);
    if (!resumed) continue;
    const { head, from } = resumed;
    read.push({ workspace, logId: from.logId, position: from.position });
    part.head = cursorOf(head);
    part.wants = await log.missingBodies(workspace, LIMITS.bodiesWanted);
    part.bodies = await bodiesFor(side, workspace, wants, allowance);
    if (from.position < head.position && !allowance.isSpent()) {
      const entries = await log.entries(workspace, from.position, allowance.entries);
      part.batch = await batchOf(side, { workspace, after: from, entries, peerLinks: request.links, lacks }, allowance);
    }
  }

  await host.visited(peer, read);
  const others = [...heads.values()].filter(
    ({ workspace }) => !intakes.has(workspace) && isShared(roster, side, workspace),
  );
  const standing = await host.standing();
  return { parts, others: others.map(markOf), standing, fresh: isFresh && standing.settled, nowMs: host.clock.now() };
}
