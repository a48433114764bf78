import { FleetmemError } from "../../errors.js";
import { LIMITS } from "../../limits.js";
import type { LogHead } from "../../log/port.js";
import { type Fingerprint, isSystemLog, type Workspace } from "../../names.js";
import { OWN_SOFTWARE, softwareOf } from "../../release.js";
import { cursorOf, isReadToEnd } from "../protocol/cursor.js";
import { withinListLimit } from "../protocol/long-lists.js";
import { faultOf, type Mark, type Part, type Request, type Response } from "../protocol/messages.js";
import { type PendingRefill, vouchesFor } from "../protocol/refill.js";
import {
  batchOf,
  bodiesFor,
  cursorsToOffer,
  entriesToSend,
  isShared,
  MessageBudget,
  markOf,
  resumePoint,
} from "../protocol/sending.js";
import { pairOf, type RequestContext } from "./host.js";
import { isBulkPull, isBulkPush } from "./scheduler.js";
import { type ReceiveResults, storeUnlessLocked, takeTurnsAsking } from "./store-parts.js";

function notShared(workspace: Workspace): Part {
  const error = new FleetmemError(
    "forbidden",
    `The peer does not share the workspace "${workspace}": it is local there, or outside a grant.`,
    `Share it there with \`fleetmem workspace set W --no-local\`, or keep it here with \`--local\`.`,
  );
  return { workspace, cursors: [], fault: faultOf(error) };
}

async function headsOf(
  { host }: RequestContext,
  { listAll, parts }: Request<"exchange">,
): Promise<Map<Workspace, LogHead>> {
  const heads = await host.log.heads(listAll ? undefined : parts.map((part) => part.workspace));
  return new Map(heads.map((head) => [head.workspace, head]));
}

/** Tells the host if it now holds all that the peer has, and returns what it still waits for after that. */
async function noteIfFullyRead(
  { host, peer, roster }: RequestContext,
  request: Request<"exchange">,
  results: ReceiveResults,
): Promise<PendingRefill | undefined> {
  if (!request.listAll) return host.refill.pending();
  const cursors = cursorsToOffer(await host.log.cursors(peer));
  const isRead = ({ workspace, head }: Part): boolean =>
    !results.has(workspace) || isReadToEnd(head, cursors.get(workspace));
  if (request.parts.every(isRead)) {
    const [ours] = await host.log.heads([roster.log]);
    const theirs = request.parts.find(({ workspace }) => workspace === roster.log)?.cursors ?? [];
    const knewUs = theirs.some(({ logId }) => logId !== ours?.logId);
    await host.refill.heard(peer, knewUs);
  }
  return host.refill.pending();
}

/** The list is cut short, so the caller comes first: it needs to know whether it is awaited. */
function refillingFor(peer: Fingerprint, { awaited, isRosterCurrent, witnesses }: PendingRefill): PendingRefill {
  const callerFirst = awaited.toSorted((a, b) => Number(b === peer) - Number(a === peer));
  return {
    awaited: callerFirst.slice(0, LIMITS.awaitedListed),
    isRosterCurrent: isRosterCurrent || Boolean(witnesses?.includes(peer)),
  };
}

/** Answers each part with what follows the dialer's cursor, as far as one message allows. */
async function answerParts(
  context: RequestContext,
  request: Request<"exchange">,
  heads: ReadonlyMap<Workspace, LogHead>,
  results: ReceiveResults,
): Promise<Part[]> {
  const pair = pairOf(context);
  const { log, peer } = pair;
  const shared = request.parts.filter(({ workspace }) => results.has(workspace));
  // Asked all at once, so that a store across a network answers them with a statement each.
  const [own, resumes, missing] = await Promise.all([
    log.cursors(peer, [...results.keys()]),
    Promise.all(shared.map(({ workspace, cursors }) => resumePoint(pair, workspace, heads.get(workspace), cursors))),
    Promise.all(shared.map(({ workspace }) => log.missingBodies(workspace, LIMITS.bodiesWanted))),
  ]);
  const cursors = cursorsToOffer(own);
  const budget = new MessageBudget(request.maxBytes);
  const answers = new Map<Workspace, Part>();
  const read: Mark[] = [];
  for (const [index, { workspace, lacks = [], wants = [] }] of shared.entries()) {
    const received = results.get(workspace);
    const part: Part = {
      workspace,
      cursors: cursors.get(workspace) ?? [],
      lacks: received?.lacks,
      fault: received?.fault && faultOf(received.fault),
    };
    answers.set(workspace, part);
    const resumed = resumes[index];
    if (!resumed) continue;
    const { head, from } = resumed;
    read.push({ workspace, logId: from.logId, position: from.position });
    part.head = cursorOf(head);
    part.wants = missing[index];
    part.bodies = await bodiesFor(pair, workspace, wants, budget);
    if (wants.length > 0) part.expired = await log.expiredAmong(workspace, wants);
    if (from.position < head.position && !budget.isSpent()) {
      const selection = { workspace, peerLinks: request.links, lacks };
      const entries = await entriesToSend(pair, selection, from.position, budget);
      part.batch = await batchOf(pair, { after: from, entries, ...selection }, budget);
    }
  }
  await context.host.activity.note(peer, read, softwareOf(request));
  return request.parts.map(({ workspace }) => answers.get(workspace) ?? notShared(workspace));
}

/** The listener's half of an exchange: store what came, then send what follows the dialer's cursors. */
export async function answerExchange(
  context: RequestContext,
  request: Request<"exchange">,
): Promise<Response<"exchange">> {
  const { host, turn } = context;
  const isListening = await host.refill.isListeningFor(context.peer);
  let heads = new Map<Workspace, LogHead>();
  const results = await turn(isBulkPush(request.parts), async () => {
    heads = await headsOf(context, request);
    return storeUnlessLocked(context, request, heads);
  });
  // Between the turns, since these wait for other nodes.
  if (host.mesh) await takeTurnsAsking(context, host.mesh, request.parts, results);
  const isFresh = request.fresh && (await host.catchUp([...results.keys()]));
  // Before the heads are read: if this says that the refill is over, the answer must include every frame that ended it.
  const refillingBefore = isListening ? await noteIfFullyRead(context, request, results) : undefined;
  if (request.fresh || isListening || request.parts.some((part) => part.batch)) heads = await headsOf(context, request);

  const parts = await turn(isBulkPull(request.parts, heads), () => {
    if (context.signal.aborted) throw new FleetmemError("peer_unreachable", "The caller has hung up.", "Try again.");
    return answerParts(context, request, heads, results);
  });
  const others = [...heads.values()].filter(
    ({ workspace }) => !results.has(workspace) && isShared(context.roster, pairOf(context), workspace),
  );
  // This very exchange may have shown the node that it has lost something.
  const refilling = refillingBefore ?? (await host.refill.pending());
  const unvouched = parts.filter(
    ({ workspace }) => !isSystemLog(workspace) && !vouchesFor(refilling, context.roster, workspace),
  );
  for (const part of unvouched) part.partial = true;
  const peerState = {
    ...(await host.peerState()),
    ...OWN_SOFTWARE,
    refilling: refilling && refillingFor(context.peer, refilling),
  };
  const fresh = isFresh && peerState.settled && unvouched.length === 0;
  return {
    ...withinListLimit(request, parts, others.map(markOf)),
    standing: peerState,
    fresh,
    nowMs: host.clock.now(),
  };
}
