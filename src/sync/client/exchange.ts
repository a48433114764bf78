import type { FleetmemError } from "../../errors.js";
import { LIMITS } from "../../limits.js";
import type { BodyRef, Cursor, LogHead } from "../../log/port.js";
import type { Fingerprint, FrameId, Position, Workspace } from "../../names.js";
import { OWN_SOFTWARE } from "../../release.js";
import type { Roster } from "../../roster/roster.js";
import { refuseToDial } from "../protocol/admission.js";
import { cursorOf } from "../protocol/cursor.js";
import { errorOf, type Mark, type Part, type PeerState, type Request, type Response } from "../protocol/messages.js";
import type { ReceiveResult } from "../protocol/receive-result.js";
import { type PeerPair, receive } from "../protocol/receiving.js";
import {
  batchOf,
  bodiesFor,
  cursorsToOffer,
  entriesToSend,
  isShared,
  MessageBudget,
  noticeLostLog,
  resumePoint,
} from "../protocol/sending.js";

export interface RoundScope {
  /** Undefined for all. The roster is always included. */
  workspaces?: readonly Workspace[] | undefined;
  /** Asks a peer that is in a quorum to catch up with it first. */
  fresh?: boolean | undefined;
  /** Also acknowledges the peer's own frames, which otherwise waits until some have gathered. */
  thorough?: boolean | undefined;
}

/** The state of one workspace after a round. */
export interface WorkspaceOutcome {
  /** The peer has this node's log on disk up to here. Undefined while there is no log. */
  confirmed: Mark | undefined;
  /** How far this node has read the peer's log. */
  read: Position;
  /** This node has all that the peer had when it answered. */
  isPulled: boolean;
  /** The peer has all that this node had when it asked. */
  isPushed: boolean;
  /** Bodies were filled in, or one side has yet to answer the other's wish for some. */
  isFilling: boolean;
  fault: FleetmemError | undefined;
  /** The peer does not share the workspace, so its silence says nothing. */
  isRefused: boolean;
  /** The peer is being refilled, so having all that it has is not being current. */
  isPartial: boolean;
}

export interface Round {
  outcomes: Map<Workspace, WorkspaceOutcome>;
  /** The peer has workspaces that this round did not cover. */
  hasOthers: boolean;
  pushed: number;
  pulled: number;
  /** Missing bodies that passed, either way. */
  filled: number;
  peerState: PeerState;
  isFresh: boolean;
  peerNowMs: number;
  /** This round found the node absent for too long, and set its cursors back. */
  isReseeding?: boolean;
}

export interface ExchangeParts {
  pair: PeerPair;
  roster(): Roster;
  ownLinks(): Fingerprint[];
  peerLinks(): readonly Fingerprint[];
  /** The peer's cursor on one of this node's logs, as last heard. It is only a guess at where to resume. */
  lastConfirmed(workspace: Workspace): Mark | undefined;
  /** How much the link should carry in one message. */
  messageBytes(): number;
  call(request: Request<"exchange">): Promise<Response<"exchange">>;
}

/** What is carried from one round to the next. Losing it costs a round. */
interface CarriedOver {
  weLack: readonly FrameId[];
  theyLack: readonly FrameId[];
  theyWant: readonly BodyRef[];
}

interface Asked {
  part: Part;
  /** The position that the peer must confirm for this round's push to be complete. */
  goal: Mark | undefined;
}

/** Whether the cursor has reached the head that the peer reported, in the history that it reported. */
function isPulled(cursor: Cursor | undefined, question: Part, { head, batch }: Part): boolean {
  if (!head || head.position === 0) return true;
  if (!cursor || cursor.position < head.position) return false;
  if (cursor.position === head.position) return cursor.chain === head.chain;
  // Past the head: the batch ran on, or another exchange did. That counts only if the peer checked a cursor for this
  // log id, or sent it from the start: otherwise it may be an old copy that has yet to notice.
  const wasChecked = question.cursors.some(({ logId }) => logId === head.logId);
  return wasChecked || (batch !== undefined && batch.entries.length >= cursor.position);
}

/** The dialer's half of an exchange, a round at a time: ask how far the other side has read, and send what follows. */
export class Exchange {
  /** The peer's heads as last reported, and how far this node had read each. */
  readonly seen = new Map<Workspace, Request<"wait">["seen"][number]>();
  private readonly carried = new Map<Workspace, CarriedOver>();

  constructor(private readonly parts: ExchangeParts) {}

  async round(scope: RoundScope): Promise<Round> {
    const asked = await this.ask(scope);
    const response = await this.parts.call({
      type: "exchange",
      ...OWN_SOFTWARE,
      parts: [...asked.values()].map(({ part }) => part),
      links: this.parts.ownLinks(),
      listAll: scope.workspaces === undefined,
      fresh: scope.fresh ?? false,
      maxBytes: this.parts.messageBytes(),
    });

    if (scope.workspaces === undefined) this.seen.clear();
    const { standing: peerState, fresh: isFresh, nowMs: peerNowMs } = response;
    const round: Round = {
      outcomes: new Map(),
      hasOthers: false,
      pushed: 0,
      pulled: 0,
      filled: 0,
      peerState,
      isFresh,
      peerNowMs,
    };
    const answers = new Map(response.parts.map((part) => [part.workspace, part]));
    for (const [workspace, question] of asked) {
      const answer = answers.get(workspace) ?? { workspace, cursors: [] };
      round.outcomes.set(workspace, await this.readAnswer(question, answer, round));
    }
    for (const mark of response.others) this.seen.set(mark.workspace, { ...mark, read: 0 as Position });
    // The roster that this round brought may have opened more workspaces.
    round.hasOthers = (await this.workspacesOf(scope)).some((workspace) => !asked.has(workspace));
    return round;
  }

  /** Stores the frames that came with a hint. Returns how many, and the workspaces that still need a round. */
  async takeNews({ changed, parts = [] }: Response<"wait">): Promise<{ stored: number; behind: Workspace[] }> {
    const { pair } = this.parts;
    const news = { stored: 0, behind: [] as Workspace[] };
    const named = parts.map(({ workspace }) => workspace);
    const allowed = parts.length > 0 ? await this.workspacesOf({ workspaces: named }) : [];
    for (const mark of changed) {
      const { workspace, logId } = mark;
      const part = parts.find((one) => one.workspace === workspace && allowed.includes(workspace));
      if (part) refuseToDial(this.parts.roster(), pair.peer);
      const received = part && (await receive(pair, part, this.parts.roster()));
      const cursor = (await pair.log.cursors(pair.peer, [workspace])).find((one) => one.logId === logId);
      const read = cursor?.position ?? (0 as Position);
      const isLevel =
        received &&
        !received.fault &&
        read >= mark.position &&
        (await pair.log.missingBodies(workspace, 1)).length === 0;
      this.seen.set(workspace, { ...mark, position: isLevel ? read : mark.position, read, chain: cursor?.chain });
      news.stored += received?.stored ?? 0;
      if (!isLevel) news.behind.push(workspace);
    }
    return news;
  }

  private async workspacesOf(scope: RoundScope): Promise<Workspace[]> {
    const { pair } = this.parts;
    const roster = this.parts.roster();
    const local = new Set(await pair.log.localWorkspaces());
    const wanted = scope.workspaces ?? [...(await pair.log.heads()).map((head) => head.workspace), ...this.seen.keys()];
    return [...new Set([roster.log, ...wanted])].filter((name) => isShared(roster, pair, name) && !local.has(name));
  }

  private async ask(scope: RoundScope): Promise<Map<Workspace, Asked>> {
    const { pair } = this.parts;
    refuseToDial(this.parts.roster(), pair.peer);
    const workspaces = await this.workspacesOf(scope);
    const heads = new Map((await pair.log.heads(workspaces)).map((head) => [head.workspace, head]));
    const cursors = cursorsToOffer(await pair.log.cursors(pair.peer, workspaces));
    const budget = new MessageBudget(this.parts.messageBytes());
    const asked = new Map<Workspace, Asked>();
    for (const workspace of workspaces) {
      const head = heads.get(workspace);
      const carried = this.carried.get(workspace);
      // Another peer may have brought some since.
      const lacks = carried?.weLack.length ? await pair.log.lacking(workspace, carried.weLack) : [];
      const part: Part = { workspace, cursors: cursors.get(workspace) ?? [], lacks };
      if (head) {
        part.head = cursorOf(head);
        part.wants = await pair.log.missingBodies(workspace, LIMITS.bodiesWanted);
        part.bodies = await bodiesFor(pair, workspace, carried?.theyWant ?? [], budget);
        if (carried?.theyWant.length) part.expired = await pair.log.expiredAmong(workspace, carried.theyWant);
      }
      asked.set(workspace, { part, goal: head && (await this.push(part, head, scope, budget)) });
    }
    return asked;
  }

  /** Adds a batch to the part, and returns how far the peer should have read afterwards. */
  private async push(part: Part, head: LogHead, scope: RoundScope, budget: MessageBudget): Promise<Mark> {
    const { pair } = this.parts;
    const { workspace } = head;
    const last = this.parts.lastConfirmed(workspace);
    if (last?.logId !== head.logId || last.position >= head.position || budget.isSpent()) return head;
    const selection = {
      workspace,
      peerLinks: this.parts.peerLinks(),
      lacks: this.carried.get(workspace)?.theyLack ?? [],
    };
    const entries = await entriesToSend(pair, selection, last.position, budget);
    const isEcho = entries.every((entry) => entry.source === pair.peer) && entries.at(-1)?.position === head.position;
    if (isEcho && !scope.thorough && entries.length < LIMITS.unacknowledgedFrames) return last;

    const chain = await pair.log.chainAt(workspace, last.position);
    if (chain === undefined) return head;
    const after = { logId: head.logId, position: last.position, chain };
    part.batch = await batchOf(pair, { after, entries, ...selection }, budget);
    return head;
  }

  private async readAnswer({ part: question, goal }: Asked, answer: Part, round: Round): Promise<WorkspaceOutcome> {
    const { pair } = this.parts;
    const { workspace } = question;
    const isRoster = workspace === this.parts.roster().log;
    if (!question.head) {
      // The log may have begun while the request was under way, and the peer may have read it already.
      const [begun] = await pair.log.heads([workspace]);
      await noticeLostLog(
        pair,
        workspace,
        answer.cursors.filter(({ logId }) => logId !== begun?.logId),
      );
    }
    const take = (): Promise<ReceiveResult> => receive(pair, answer, this.parts.roster());
    const first = await take();
    const received = (await pair.mesh?.takeTurnAsking(`to ${pair.peer}`, answer, first, take)) ?? first;
    if (isRoster) refuseToDial(this.parts.roster(), pair.peer);

    const [head] = await pair.log.heads([workspace]);
    const from = (await resumePoint(pair, workspace, head, answer.cursors))?.from;
    const cursor = (await pair.log.cursors(pair.peer, [workspace])).find(({ logId }) => logId === answer.head?.logId);
    const read = cursor?.position ?? (0 as Position);
    if (answer.head)
      this.seen.set(workspace, {
        workspace,
        logId: answer.head.logId,
        position: answer.head.position,
        read,
        chain: cursor?.chain,
      });

    const wasAsked = this.carried.get(workspace)?.theyWant.length;
    const theyWant = answer.wants ?? [];
    this.carried.set(workspace, { weLack: received.lacks, theyLack: answer.lacks ?? [], theyWant });
    const weWant = received.stored > 0 && (await pair.log.missingBodies(workspace, 1)).length > 0;
    if (!isRoster) {
      const { batch } = question;
      const taken = batch && from?.logId === batch.after.logId ? Math.max(from.position - batch.after.position, 0) : 0;
      round.pushed += batch?.entries.slice(0, taken).filter((entry) => typeof entry !== "string").length ?? 0;
      round.pulled += received.stored;
      round.filled += received.filled + (question.bodies?.length ?? 0);
    }
    return {
      confirmed: from && { workspace, logId: from.logId, position: from.position },
      read,
      isPulled: isPulled(cursor, question, answer),
      isPushed: !goal || (from?.logId === goal.logId && from.position >= goal.position),
      isFilling:
        received.filled > 0 || weWant || (theyWant.length > 0 && (!wasAsked || Boolean(question.bodies?.length))),
      isPartial: answer.partial === true,
      isRefused: answer.fault !== undefined && !answer.head,
      fault: received.fault ?? (answer.fault && errorOf(answer.fault)),
    };
  }
}
