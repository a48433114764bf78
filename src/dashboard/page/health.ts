import type { EdgeReport, LinkReport } from "../../features/fleet/link-report.js";
import { LIMITS } from "../../limits.js";
import { shortId } from "../../names.js";
import { shellWord } from "../../text.js";
import type { Status } from "../../workflows/status/operations.js";
import { duration, plural } from "./wording.js";

/** From worst to best. */
const TONES = ["bad", "warn", "busy", "idle", "good"] as const;
export type Tone = (typeof TONES)[number];

export interface Problem {
  tone: "bad" | "warn";
  title: string;
  /** May hold commands between backticks. */
  detail: string;
  command: string;
  /** The node on which to run it, if not this one. */
  on?: string;
}

export interface Peer {
  name: string;
  fingerprint: string | null;
  /** Null for a node that dials this one. */
  address: string | null;
  state: string;
  tone: Tone;
  pending: number;
  seenAt: string | null;
  /** The part of the retention window that its absence has used. */
  absence: number;
  problems: Problem[];
}

export interface Health {
  tone: Tone;
  brief: string;
  title: string;
  detail: string;
  peers: Peer[];
  problems: Problem[];
}

/** For each edge that lacks frames: since when it has lacked them without calling. */
export type Stalls = ReadonlyMap<string, { seenAt: string; sinceMs: number }>;

/** Every edge lacks a write for a moment. One that is awake calls within this time. */
const STALL_MS = 3000;
/** An edge that runs a worker calls once in each long poll. */
const SILENCE_MS = 2 * LIMITS.longPollMs;
export const NEAR_RETENTION = 0.75;

export function stallsOf({ edges }: Status, earlier: Stalls, nowMs: number): Stalls {
  return new Map(
    edges
      .filter(({ behind }) => behind > 0)
      .map(({ fingerprint, lastSeenAt: seenAt }) => {
        const last = earlier.get(fingerprint);
        return [fingerprint, last?.seenAt === seenAt ? last : { seenAt, sinceMs: nowMs }];
      }),
  );
}

function edgePeer(edge: EdgeReport, windowMs: number, stalls: Stalls, nowMs: number): Peer {
  const { name, fingerprint, behind: pending, lastSeenAt: seenAt } = edge;
  const awayMs = nowMs - Date.parse(seenAt);
  const peer = { name, fingerprint, address: null, pending, seenAt, absence: awayMs / windowMs, problems: [] };
  const withProblem = (state: string, tone: Problem["tone"], title: string, detail: string): Peer => ({
    ...peer,
    state,
    tone,
    problems: [{ tone, title, detail, command: "fleetmem sync", on: name }],
  });
  const away = `It last called ${duration(awayMs)} ago`;
  if (edge.needsReseed) {
    const detail = `${away}, and the window is ${duration(windowMs)}. It reseeds on its return. If it is gone for good, run \`fleetmem revoke ${shortId(fingerprint)}\` here.`;
    return withProblem("Past retention", "bad", `${name} is past the retention window`, detail);
  }
  if (peer.absence >= NEAR_RETENTION) {
    const detail = `${away}. In ${duration(windowMs - awayMs)} it will have to reseed.`;
    return withProblem("Near retention", "warn", `${name} is near the retention window`, detail);
  }
  const isSilent = awayMs > SILENCE_MS;
  if (pending === 0)
    return { ...peer, ...(isSilent ? { state: "Quiet", tone: "idle" } : { state: "Caught up", tone: "good" }) };
  if (!isSilent && nowMs - (stalls.get(fingerprint)?.sinceMs ?? nowMs) < STALL_MS) {
    return { ...peer, state: "Catching up", tone: "busy" };
  }
  const detail = `It lacks ${plural(pending, "frame")}, so its agents read old data. \`fleetmem serve\` there keeps it in step.`;
  return withProblem("Behind", "warn", `${name} is behind`, detail);
}

const LINK_STATES: Record<LinkReport["state"], [state: string, tone: Tone, says: string]> = {
  synced: ["Caught up", "good", ""],
  pending: ["Catching up", "busy", ""],
  new: ["Not synced yet", "warn", "has not synced yet"],
  unreachable: ["Unreachable", "bad", "is unreachable"],
  refused: ["Refused", "bad", "is refused"],
  stopped: ["Stopped", "bad", "has stopped"],
};

function linkPeer(link: LinkReport, windowMs: number, nowMs: number): Peer {
  const { address, fingerprint, pending, error, disagreement, lastSyncAt: seenAt } = link;
  const name = link.name ?? address;
  const [state, tone, says] = LINK_STATES[link.state];
  const problems: Problem[] = [];
  if (tone === "bad" || tone === "warn") {
    // A peer words its own refusals, so its hint is shown as text and never offered as the command to copy.
    const detail = error ? `${error.message} ${error.hint}` : "Nothing has passed over this link.";
    const command =
      link.state === "unreachable"
        ? { command: `fleetmem serve --listen ${shellWord(address)}`, on: name }
        : { command: "fleetmem sync" };
    problems.push({ tone, title: `The link to ${name} ${says}`, detail, ...command });
  }
  if (disagreement) {
    const command = "fleetmem config set quorum.writes COUNT";
    problems.push({
      tone: "warn",
      title: `${name} has another quorum`,
      detail: `${disagreement}. Every member needs the same size and count.`,
      command,
      on: name,
    });
  }
  const absence = seenAt === null ? 0 : (nowMs - Date.parse(seenAt)) / windowMs;
  return { name, fingerprint, address, state, tone, pending, seenAt, absence, problems };
}

function ownProblems({ needsReseed, quorum, unavailable, unread, purges, embeddings }: Status): {
  lag: Problem[];
  upkeep: Problem[];
} {
  const when = (holds: unknown, title: string, detail: string, command: string): Problem[] =>
    holds ? [{ tone: "warn", title, detail, command }] : [];
  return {
    lag: [
      ...when(
        needsReseed,
        "This node must reseed",
        "It was away past the retention window, or lost its database.",
        "fleetmem sync",
      ),
      ...when(
        quorum?.settled === false,
        "This node has not caught up with its quorum",
        "Until it has, it counts toward no fresh read.",
        "fleetmem sync",
      ),
      ...when(
        unavailable,
        `The text of ${plural(unavailable, "version")} has not arrived`,
        "A peer may still hold it.",
        "fleetmem sync",
      ),
      ...when(
        unread,
        `${plural(unread, "frame")} cannot be read by this release`,
        "A newer node wrote them. They are stored and forwarded. Upgrade fleetmem: if it runs from a clone, do this there.",
        "git pull && npm ci",
      ),
    ],
    upkeep: [
      ...when(
        purges.pending,
        `${plural(purges.pending, "purge")} still to finish`,
        "The text may still be in this node's files.",
        "fleetmem gc",
      ),
      ...when(
        embeddings.error,
        "The embedder fails",
        `Recall falls back to text. ${embeddings.error}`,
        "fleetmem embeddings run",
      ),
    ],
  };
}

function verdictOf(
  { edges, quorum }: Status,
  peers: readonly Peer[],
  lag: readonly Problem[],
): Omit<Health, "peers" | "problems"> {
  // An edge sees only its hub, and cannot speak for the other edges.
  const isEdge = edges.length === 0 && !quorum;
  const subject = isEdge ? "This node" : "The fleet";
  const rest = isEdge ? " The hub's dashboard shows the other edges." : "";
  const count = (...tones: Tone[]): number => peers.filter(({ tone }) => tones.includes(tone)).length;
  const [first] = lag;
  if (first) {
    const more = lag.length > 1 ? `, and ${plural(lag.length - 1, "more problem")}` : "";
    const tally = peers.length > 1 ? ` ${count("good", "idle")} of ${plural(peers.length, "peer")} caught up.` : "";
    return {
      tone: first.tone,
      brief: "Not caught up",
      title: `${subject} is not caught up`,
      detail: `${first.title}${more}.${tally}`,
    };
  }
  if (peers.length === 0) {
    return {
      tone: "idle",
      brief: "No peers",
      title: "This node stands alone",
      detail: "It has no peers, so there is nothing to catch up with.",
    };
  }
  if (count("busy") > 0) {
    return {
      tone: "busy",
      brief: "Catching up",
      title: `${subject} is catching up`,
      detail: `Frames are on their way to ${plural(count("busy"), "peer")}.`,
    };
  }
  const quiet =
    count("idle") > 0 ? ` ${plural(count("idle"), "quiet peer")} may hold writes that have not been sent.` : "";
  return {
    tone: "good",
    brief: "Caught up",
    title: `${subject} is caught up`,
    detail: `Every peer has all that this node has.${quiet}${rest}`,
  };
}

export const worstFirst = (a: { tone: Tone }, b: { tone: Tone }): number =>
  TONES.indexOf(a.tone) - TONES.indexOf(b.tone);

/** Whether the fleet is caught up, as far as this node can see. */
export function healthOf(status: Status, stalls: Stalls, nowMs: number): Health {
  const windowMs = status.retentionSec * 1000;
  // In a mesh, the nodes that dial this one are its links too.
  const edges = status.edges.filter((edge) => !status.links.some((link) => link.fingerprint === edge.fingerprint));
  const peers = [
    ...status.links.map((link) => linkPeer(link, windowMs, nowMs)),
    ...edges.map((edge) => edgePeer(edge, windowMs, stalls, nowMs)),
  ];
  const own = ownProblems(status);
  const lag = [...peers.flatMap((peer) => peer.problems), ...own.lag].sort(worstFirst);
  return { ...verdictOf(status, peers, lag), peers, problems: [...lag, ...own.upkeep] };
}
