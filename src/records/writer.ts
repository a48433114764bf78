import type { Clock, Random } from "../clock.js";
import { FleetmemError, invariant } from "../errors.js";
import { canonicalJson, isJsonObject } from "../json.js";
import { decodeBody } from "../log/body.js";
import { sha256Hex } from "../log/bytes.js";
import { composeParcel, type Draft } from "../log/compose.js";
import type { Parcel } from "../log/frame.js";
import { ACTION, type Change } from "../log/header.js";
import { nextTime, timeAfter } from "../log/hybrid-time.js";
import { hashKey } from "../log/ids.js";
import type { NodeKey } from "../log/keys.js";
import { SLOTS_PER_FRAME, type SqliteFrames, type StoredFrame } from "../log/sqlite-frames.js";
import type { Agent, Author, FrameId, Position, Workspace } from "../names.js";
import type { Store } from "../store/store.js";
import { withUnknownFields } from "./carry-over.js";
import { isAppendable } from "./kinds.js";

export interface Idempotency {
  key: string;
  /** The subject that the caller is confined to, if any. */
  scope?: string | undefined;
  /** What makes two calls the same: the operation's name and its input, without the session or a defaulted time. */
  request: unknown;
  /** Decides instead when the first frame has no body left to say what was asked: a forget, or one since erased. */
  recognises(changes: readonly Change[]): boolean;
}

export interface Write {
  author: Author;
  idempotency?: Idempotency | undefined;
  /**
   * Runs under the write lock, so what it checks still holds when the frame is stored.
   * Returns the changes to make, or the id of an earlier frame that has made them already.
   */
  plan(nowMs: number): readonly Draft[] | FrameId;
}

export interface Committed {
  workspace: Workspace;
  version: FrameId;
  position: Position;
  changes: readonly Change[];
  /** False when an earlier frame answered the call. */
  created: boolean;
}

const RECORD = "r.log = ? AND r.id = unhex(?) AND r.kind = ?";
const BORN = `SELECT born FROM records r WHERE ${RECORD}`;
const LATEST_HEAD = `SELECT max(f.time + v.slot % ${SLOTS_PER_FRAME}) FROM records r JOIN versions v USING (ref)
  JOIN frames f ON f.seq = v.slot / ${SLOTS_PER_FRAME} WHERE ${RECORD} AND v.superseded = 0`;

export function keyReused(key: string, cause = "was used for a different request"): FleetmemError {
  return new FleetmemError(
    "key_reused",
    `The key "${key}" ${cause}.`,
    "Use a new key, or repeat the first request exactly.",
  );
}

function requestDigest(request: unknown): string {
  return sha256Hex(canonicalJson(request)).slice(0, 32);
}

function isSameRequest({ frame, bodies }: StoredFrame, idempotency: Idempotency): boolean {
  for (const body of bodies) {
    const content = body && decodeBody(body);
    if (isJsonObject(content) && typeof content.request === "string") {
      return content.request === requestDigest(idempotency.request);
    }
  }
  return idempotency.recognises(frame.header?.changes ?? []);
}

/** The request's digest goes in the first body, not the header, so that a purge erases it with the text. */
function withRequest(drafts: readonly Draft[], request: unknown): Draft[] {
  const first = drafts.find((draft) => draft.content);
  return drafts.map((draft) =>
    draft === first ? { ...draft, content: { ...draft.content, request: requestDigest(request) } } : draft,
  );
}

function keyHashOf({ workspace, agent }: Author, { scope = "", key }: Idempotency): string {
  return hashKey(workspace, agent, scope, key);
}

function committed({ frame, position }: StoredFrame, created: boolean): Committed {
  return { workspace: frame.workspace, version: frame.id, position, changes: frame.header?.changes ?? [], created };
}

/** The one way in which this node writes to a workspace. */
export class Writer {
  constructor(
    private readonly store: Store,
    private readonly frames: SqliteFrames,
    private readonly key: NodeKey,
    private readonly clock: Clock,
    private readonly random: Random,
    /** Throws unless this node may sign for the author. */
    private readonly authorise: (author: Author) => void,
  ) {}

  /** Resolves once the frame is on disk. */
  commit(write: Write): Promise<Committed> {
    return this.store.writeGrouped(() => this.commitNow(write));
  }

  /** The same, inside a write transaction that the caller holds. */
  commitNow({ author, idempotency, plan }: Write): Committed {
    invariant(this.store.db.inTransaction, "a frame is stored inside a transaction");
    const first = idempotency && this.answered(author, idempotency);
    if (first) return first;

    const nowMs = this.clock.now();
    const planned = plan(nowMs);
    // A plan may have stored frames of its own.
    const head = this.frames.logOf(author.workspace);
    if (typeof planned === "string") {
      const earlier = head && this.frames.byId(head.log, planned);
      invariant(earlier, "a plan repeats a frame that is in the log");
      return committed(earlier, false);
    }
    this.authorise(author);
    const whole = planned.map((draft) => withUnknownFields(this.store, head?.log, draft));
    const drafts = idempotency ? withRequest(whole, idempotency.request) : whole;
    const time = timeAfter(nextTime(head?.time ?? 0, nowMs), this.timeToFollow(head?.log, drafts));
    const parcel = this.compose(author, drafts, time, idempotency ? keyHashOf(author, idempotency) : "");
    const [stored] = this.frames.append(author.workspace, [parcel], null);
    invariant(stored, "a new frame has a new id");
    return committed(stored, true);
  }

  /** The frame that an earlier call with this key wrote. Throws if that was a different request. */
  answered(author: Author, idempotency: Idempotency): Committed | undefined {
    const head = this.frames.logOf(author.workspace);
    const first = head && this.frames.byKeyHash(head.log, keyHashOf(author, idempotency));
    if (first && !isSameRequest(first, idempotency)) throw keyReused(idempotency.key);
    return first && committed(first, false);
  }

  /** Many frames of new records, without keys, inside the caller's write transaction. Those of one workspace are folded together. */
  commitAll(planned: readonly { author: Author; drafts: readonly Draft[] }[]): void {
    invariant(this.store.db.inTransaction, "a frame is stored inside a transaction");
    const nowMs = this.clock.now();
    const runs = new Map<Workspace, { time: number; parcels: Parcel[]; agents: Set<Agent> }>();
    for (const { author, drafts } of planned) {
      const { workspace } = author;
      const run = runs.get(workspace) ?? {
        time: this.frames.logOf(workspace)?.time ?? 0,
        parcels: [],
        agents: new Set(),
      };
      runs.set(workspace, run);
      if (!run.agents.has(author.agent)) this.authorise(author);
      run.agents.add(author.agent);
      const time = nextTime(run.time, nowMs);
      run.parcels.push(this.compose(author, drafts, time, ""));
      run.time = time + drafts.length - 1;
    }
    for (const [workspace, { parcels }] of runs) this.frames.append(workspace, parcels, null);
  }

  /**
   * The fold takes a record's earliest version for its author's, and reads appends in the order of their times. So a
   * frame follows those, even where one of the clocks is wrong. One that also dates something new keeps to the clock.
   */
  private timeToFollow(log: number | undefined, drafts: readonly Draft[]): number {
    let latest = 0;
    for (const { record, kind, action, parents } of drafts) {
      const isNew = action === ACTION.put && parents.length === 0;
      if (isNew || (isAppendable(kind) && action !== ACTION.append)) return 0;
      const [time] =
        this.store.values<[number | null]>(action === ACTION.append ? LATEST_HEAD : BORN).get(log, record, kind) ?? [];
      latest = Math.max(latest, time ?? 0);
    }
    return latest;
  }

  private compose(
    { agent, workspace, session }: Author,
    drafts: readonly Draft[],
    time: number,
    keyHash: string,
  ): Parcel {
    return composeParcel(this.key, this.random, { agent, workspace, session, time, keyHash }, drafts);
  }
}
