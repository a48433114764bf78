// What a node asks of the voters, and what each answers. docs/protocol.md explains them.
import * as z from "zod";
import { LIMITS } from "../../limits.js";
import type { Agent, Fingerprint, FrameId, RecordId, Workspace } from "../../names.js";
import { decode, hex, parse } from "../protocol/messages.js";

const name = <Name>(most: number): z.ZodType<Name> => z.string().min(1).max(most) as unknown as z.ZodType<Name>;
const id = hex<string>(16);
const node = hex<Fingerprint>(32);
const task = hex<RecordId>(16);
const tasks = z.array(task).min(1).max(LIMITS.ballotTasks);
const workspace = name<Workspace>(LIMITS.nameChars);
const fence = z.int().min(0);
const leaseMs = z.int().min(1);
const bytes = z.custom<Buffer>((value) => Buffer.isBuffer(value));

const holder = z.object({ node, agent: name<Agent>(LIMITS.nameChars), session: name<string>(LIMITS.subjectChars) });
/** `attempt` is "" once it has been renewed: it can then no longer be withdrawn. */
const lease = z.object({ attempt: z.string().max(32), holder, fence, leaseMs, expiresAt: z.number() });

/** All that one voter has promised about one task. */
const vote = z.object({
  /** No fence up to this one is granted again. */
  highest: fence,
  /** No fence below this one may renew or finish. */
  floor: fence,
  leases: z.array(lease),
  /** `frame` is "" where two copies disagreed on it. */
  finish: z.object({ fence, frame: z.string().max(64) }).nullable(),
});
/** Between nodes, a lease's `expiresAt` is the time that it has left. */
const votes = z.array(z.object({ workspace, task, vote })).max(LIMITS.votesPerPage);
const place = z.object({ workspace, task });
const successor = z.object({ id, nodes: z.array(node).min(1).max(LIMITS.voters), isChosen: z.boolean() });

const held = { workspace, task, holder, fence };
const ballot = z.discriminatedUnion("ask", [
  /** For the first of `tasks` that is free. With `again`, the holder's own lease is no obstacle. */
  z.object({ ask: z.literal("claim"), workspace, tasks, holder, fence, leaseMs, attempt: id, again: z.boolean() }),
  z.object({ ask: z.literal("withdraw"), workspace, tasks, holder, fence, attempt: id }),
  z.object({ ask: z.literal("renew"), ...held, leaseMs }),
  z.object({ ask: z.literal("release"), ...held }),
  z.object({ ask: z.literal("finish"), ...held, frame: hex<FrameId>(32) }),
  z.object({ ask: z.literal("look"), workspace, tasks }),
  z.object({ ask: z.literal("status") }),
  z.object({ ask: z.literal("copy"), after: place.optional() }),
  z.object({ ask: z.literal("enlist"), successor: id }),
  z.object({ ask: z.literal("prepare"), round: z.int() }),
  z.object({ ask: z.literal("approve"), round: z.int(), successor }),
  z.object({ ask: z.literal("take"), successor: id, votes, isLast: z.boolean() }),
]);

/** A task that is not free: it has a running lease, or else a finish. */
const taken = z.object({ task, lease: z.object({ holder, fence, leftMs: z.number() }).optional() });

const answer = z.object({
  node,
  /** A voter that cannot be reached, or does not count just now, abstains. */
  says: z.enum(["yes", "no", "abstain"]),
  /** Why it abstains, as words that follow its name. */
  reason: z.string().optional(),
  /** The roster's entry for a later set of voters than the ballot's. */
  entry: z.object({ frame: bytes, bodies: z.array(bytes.nullable()) }).optional(),
  /** The task that it granted, and those that it passed over. */
  task: task.optional(),
  taken: z.array(taken).optional(),
  /** A fence, or a round, that the next try must be above. */
  highest: z.int().optional(),
  approved: z.object({ round: z.int(), successor }).optional(),
  hasVoted: z.boolean().optional(),
  votes: votes.optional(),
});

const envelope = z.object({ set: id, ballot });

export type Holder = z.infer<typeof holder>;
export type Lease = z.infer<typeof lease>;
export type Vote = z.infer<typeof vote>;
export type PlacedVote = z.infer<typeof votes>[number];
export type Place = z.infer<typeof place>;
export type Successor = z.infer<typeof successor>;
export type Taken = z.infer<typeof taken>;
type Ballots = z.infer<typeof ballot>;
export type Ballot<Ask extends Ballots["ask"] = Ballots["ask"]> = Extract<Ballots, { ask: Ask }>;
export type TaskBallot = Ballot<"claim" | "withdraw" | "renew" | "release" | "finish" | "look">;
export type Answer = z.infer<typeof answer>;
/** An answer before the voter has put its name to it. */
export type Verdict = Omit<Answer, "node">;

/** A ballot, and the id of the set of voters that it is put to. */
export type Addressed = z.infer<typeof envelope>;

export const decodeBallot = (encoded: Buffer): Addressed => parse(envelope, decode(encoded));
export const parseAnswer = (sent: unknown): Answer => parse(answer, sent);
export const abstaining = (reason: string): Verdict => ({ says: "abstain", reason });
