import { FleetmemError } from "../../errors.js";
import { LIMITS } from "../../limits.js";
import type { LogHead } from "../../log/port.js";
import { type Fingerprint, isSystemLog, type Workspace } from "../../names.js";
import { OWN_SOFTWARE, softwareOf } from "../../release.js";
import { cursorOf, isReadToEnd } from "../protocol/cursor.js";
import { fitted } from "../protocol/long-lists.js";
import { faultOf, type Mark, type Part, type Request, type Response } from "../protocol/messages.js";
import { type Gaps, vouchesFor } from "../protocol/refill.js";
import {
  Allowance,
  batchOf,
  bodiesFor,
  cursorsToOffer,
  entriesToSend,
  isShared,
  markOf,
  resumePoint,
} from "../protocol/sending.js";
import { sideOf, type Visit } from "./host.js";
import { isBulkPull, isBulkPush } from "./scheduler.js";
import { type Intakes, takeInUnlessLocked, takeTurnsAsking } from "./store-parts.js";

function notShared(workspace: Workspace): Part {
  const error = new FleetmemError(
    "forbidden",
    `The peer does not share the workspace "${workspace}": it is local there, or outside a grant.`,
    `Share it there with \`fleetmem workspace set W --no-local\`, or keep it here with \`--local\`.`,
  );
  return { workspace, cursors: [], fault: faultOf(error) };
}

async function headsOf({ host }: Visit, { listAll, parts }: Request<"exchange">): Promise<Map<Workspace, LogHead>> {
  const heads = await host.log.heads(listAll ? undefined : parts.map((part) => part.workspace));
  return new Map(heads.map((head) => [head.workspace, head]));
}

/** Tells the host if it now holds all that the peer has, and returns what it still waits for after that. */
async function hearOut(
  { host, peer, roster }: Visit,
  request: Request<"exchange">,
  intakes: Intakes,
): Promise<Gaps | undefined> {
  if (!request.listAll) return host.refill.gaps();
  const cursors = cursorsToOffer(await host.log.cursors(peer));
  const isRead = ({ workspace, head }: Part): boolean =>
    !intakes.has(workspace) || isReadToEnd(head, cursors.get(workspace));
  if (request.parts.every(isRead)) {
    const [ours] = await host.log.heads([roster.log]);
    const theirs = request.parts.find(({ workspace }) => workspace === roster.log)?.cursors ?? [];
    const knewUs = theirs.some(({ logId }) => logId !== ours?.logId);
    await host.refill.heard(peer, knewUs);
  }
  return host.refill.gaps();
}

function toldTo(peer: Fingerprint, { awaited, isRosterCurrent, witnesses }: Gaps): Gaps {
  const callerFirst = awaited.toSorted((a, b) => Number(b === peer) - Number(a === peer));
  return {
    awaited: callerFirst.slice(0, LIMITS.awaitedListed),
    isRosterCurrent: isRosterCurrent || Boolean(witnesses?.includes(peer)),
  };
}

/** Answers each part with what follows the dialer's cursor, as far as one message allows. */
async function giveOut(
  visit: Visit,
  request: Request<"exchange">,
  heads: ReadonlyMap<Workspace, LogHead>,
  intakes: Intakes,
): Promise<Part[]> {
  const side = sideOf(visit);
  const { log, peer } = side;
  const shared = request.parts.filter(({ workspace }) => intakes.has(workspace));
  // Asked all at once, so that a store across a network answers them with a statement each.
  const [own, resumes, missing] = await Promise.all([
    log.cursors(peer, [...intakes.keys()]),
    Promise.all(shared.map(({ workspace, cursors }) => resumePoint(side, workspace, heads.get(workspace), cursors))),
    Promise.all(shared.map(({ workspace }) => log.missingBodies(workspace, LIMITS.bodiesWanted))),
  ]);
  const cursors = cursorsToOffer(own);
  const allowance = new Allowance(request.maxBytes);
  const answers = new Map<Workspace, Part>();
  const read: Mark[] = [];
  for (const [index, { workspace, lacks = [], wants = [] }] of shared.entries()) {
    const intake = intakes.get(workspace);
    const part: Part = {
      workspace,
      cursors: cursors.get(workspace) ?? [],
      lacks: intake?.lacks,
      fault: intake?.fault && faultOf(intake.fault),
    };
    answers.set(workspace, part);
    const resumed = resumes[index];
    if (!resumed) continue;
    const { head, from } = resumed;
    read.push({ workspace, logId: from.logId, position: from.position });
    part.head = cursorOf(head);
    part.wants = missing[index];
    part.bodies = await bodiesFor(side, workspace, wants, allowance);
    if (wants.length > 0) part.expired = await log.expiredAmong(workspace, wants);
    if (from.position < head.position && !allowance.isSpent()) {
      const order = { workspace, peerLinks: request.links, lacks };
      const entries = await entriesToSend(side, order, from.position, allowance);
      part.batch = await batchOf(side, { after: from, entries, ...order }, allowance);
    }
  }
  await visit.host.activity.note(peer, read, softwareOf(request));
  return request.parts.map(({ workspace }) => answers.get(workspace) ?? notShared(workspace));
}

/** The listener's half of an exchange: take in what came, then send what follows the dialer's cursors. */
export async function answerExchange(visit: Visit, request: Request<"exchange">): Promise<Response<"exchange">> {
  const { host, turn } = visit;
  const isListening = await host.refill.isListeningFor(visit.peer);
  let heads = new Map<Workspace, LogHead>();
  const intakes = await turn(isBulkPush(request.parts), async () => {
    heads = await headsOf(visit, request);
    return takeInUnlessLocked(visit, request, heads);
  });
  // Between the turns, since these wait for other nodes.
  if (host.mesh) await takeTurnsAsking(visit, host.mesh, request.parts, intakes);
  const isFresh = request.fresh && (await host.catchUp([...intakes.keys()]));
  // Before the heads are read: the last member to return must not pass for having done so before this answer's frames.
  const gapsBefore = isListening ? await hearOut(visit, request, intakes) : undefined;
  if (request.fresh || isListening || request.parts.some((part) => part.batch)) heads = await headsOf(visit, request);

  const parts = await turn(isBulkPull(request.parts, heads), () => {
    if (visit.signal.aborted) throw new FleetmemError("peer_unreachable", "The caller has hung up.", "Try again.");
    return giveOut(visit, request, heads, intakes);
  });
  const others = [...heads.values()].filter(
    ({ workspace }) => !intakes.has(workspace) && isShared(visit.roster, sideOf(visit), workspace),
  );
  // This very exchange may have shown the node that it has lost something.
  const gaps = gapsBefore ?? (await host.refill.gaps());
  const unvouched = parts.filter(
    ({ workspace }) => !isSystemLog(workspace) && !vouchesFor(gaps, visit.roster, workspace),
  );
  for (const part of unvouched) part.partial = true;
  const standing = { ...(await host.standing()), ...OWN_SOFTWARE, refilling: gaps && toldTo(visit.peer, gaps) };
  const fresh = isFresh && standing.settled && unvouched.length === 0;
  return { ...fitted(request, parts, others.map(markOf)), standing, fresh, nowMs: host.clock.now() };
}
