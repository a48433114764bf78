import type { Cancel, Clock, Random } from "../../clock.js";
import { LIMITS } from "../../limits.js";
import type { Fingerprint, LogId, Workspace } from "../../names.js";
import type { Part } from "./messages.js";
import type { ReceiveResult } from "./receive-result.js";

/**
 * How long news that a peer probably has may wait. Every other node of a mesh has the same news for it, so the spread
 * grows with their number: the first still comes soon, and a node's echoes cost the same in a mesh of any size.
 */
export function echoDelayMs(random: Random, links: number): number {
  const spread = links > 2 ? ((links / 2 - 1) * random(1).readUInt8()) / 255 : 0;
  return Math.round(LIMITS.echoDelayMs * (1 + spread));
}

const FADING = 0.8;

/** The right to ask for a workspace's lacking frames. */
interface AskingTurn {
  holder: string;
  cancelExpiry: Cancel;
  waiting: (() => void)[];
}

export interface MeshFacts {
  /** The nodes that this one dials. */
  peers(): readonly Fingerprint[];
  isInQuorum(): boolean;
}

/**
 * In a mesh every frame is on offer from every side. Two habits keep it from coming whole more than twice: a node sends
 * it unasked only once, and asks one peer at a time for what it lacks. Both only save bytes, so they live in memory.
 */
export class Mesh {
  private readonly sent = new Map<string, number>();
  private readonly turns = new Map<Workspace, AskingTurn>();
  /** When each connection last asked for frames, until it answers. */
  private readonly askedAt = new Map<string, number>();
  /** How long answers have lately taken, at the slowest. */
  private slowAnswerMs = 0;

  constructor(
    private readonly clock: Clock,
    private readonly facts: MeshFacts,
  ) {}

  /** How much of a log has gone to a peer already, on either of the two connections between them. */
  sentUpTo(peer: Fingerprint, logId: LogId): number {
    return this.sent.get(peer + logId) ?? 0;
  }

  noteSent(peer: Fingerprint, logId: LogId, position: number): void {
    if (position > this.sentUpTo(peer, logId) && this.facts.peers().includes(peer))
      this.sent.set(peer + logId, position);
  }

  /**
   * Call it after every `receive`. If frames are lacking while another peer is being asked, it waits for that answer and
   * takes the batch in again, since they are probably the same frames. `asker` names one connection to one peer.
   */
  async takeTurnAsking(
    asker: string,
    { workspace, lacks: theyLack }: Pick<Part, "workspace" | "lacks">,
    first: ReceiveResult,
    again: () => Promise<ReceiveResult>,
  ): Promise<ReceiveResult> {
    this.noteAnswer(asker + workspace);
    if (this.turns.get(workspace)?.holder === asker) this.endTurn(workspace);
    // An edge or a hub has no second source, and a quorum's deadline matters more than its bytes.
    if (first.lacks.length === 0 || this.facts.peers().length < 2 || this.facts.isInQuorum()) return first;
    const turn = this.turns.get(workspace);
    if (!turn) {
      this.startTurn(workspace, asker, []);
      this.askedAt.set(asker + workspace, this.clock.now());
      return first;
    }
    // The peer keeps its own turn until this exchange goes on, so waiting here would stop both queues.
    if (theyLack?.length) return { ...first, lacks: [] };
    await this.waitFor(turn, workspace, asker);
    let lacks = 0;
    try {
      const second = await again();
      lacks = second.lacks.length;
      // Asking out of turn would bring the same frames twice. The next round joins the queue again.
      const asked = this.turns.get(workspace)?.holder === asker ? second.lacks : [];
      if (asked.length > 0) this.askedAt.set(asker + workspace, this.clock.now());
      return { ...second, lacks: asked, stored: first.stored + second.stored, filled: first.filled + second.filled };
    } finally {
      if (lacks === 0 && this.turns.get(workspace)?.holder === asker) this.endTurn(workspace);
    }
  }

  /** Ends the waits, so that a node can close. */
  close(): void {
    for (const workspace of this.turns.keys()) while (this.turns.has(workspace)) this.endTurn(workspace);
  }

  private noteAnswer(asking: string): void {
    const askedAt = this.askedAt.get(asking);
    if (askedAt === undefined) return;
    this.askedAt.delete(asking);
    const tookMs = this.clock.now() - askedAt;
    // Any longer, and the request failed.
    if (tookMs < LIMITS.peerRequestMs) this.slowAnswerMs = Math.max(tookMs, FADING * this.slowAnswerMs);
  }

  private waitFor({ waiting }: AskingTurn, workspace: Workspace, asker: string): Promise<void> {
    return new Promise((resolve) => {
      const take = (): void => {
        cancel();
        this.startTurn(workspace, asker, waiting);
        resolve();
      };
      const cancel = this.clock.after(LIMITS.askingWaitMs, () => {
        waiting.splice(waiting.indexOf(take), 1);
        resolve();
      });
      waiting.push(take);
    });
  }

  private startTurn(workspace: Workspace, holder: string, waiting: AskingTurn["waiting"]): void {
    // A turn that ends while its answer is on the way brings the frames twice, so a slow mesh gets longer ones.
    const turnMs = Math.min(Math.max(LIMITS.askingTurnMs, 2 * this.slowAnswerMs), LIMITS.peerRequestMs);
    const cancelExpiry = this.clock.after(turnMs, () => this.endTurn(workspace), { background: true });
    this.turns.set(workspace, { holder, cancelExpiry, waiting });
  }

  private endTurn(workspace: Workspace): void {
    const turn = this.turns.get(workspace);
    turn?.cancelExpiry();
    this.turns.delete(workspace);
    turn?.waiting.shift()?.();
  }
}
