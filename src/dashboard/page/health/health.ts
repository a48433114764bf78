import type { EdgeReport, LinkReport } from "../../../features/fleet/link-report.js";
import type { VaultReport } from "../../../features/vaults/report.js";
import { LIMITS } from "../../../limits.js";
import { shortId } from "../../../names.js";
import type { Status } from "../../../workflows/status/operations.js";
import { duration, plural } from "../wording.js";
import { linkProblems, ownLag, type Problem, run, upkeepProblems, vaultProblems } from "./problems.js";

/** From worst to best. */
const TONES = ["bad", "warn", "busy", "idle", "good"] as const;
export type Tone = (typeof TONES)[number];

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
  isVault?: true;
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
    problems: [{ tone, title, detail, steps: [run("sync", name)] }],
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

const STATES: Record<LinkReport["state"] | VaultReport["state"], [state: string, tone: Tone]> = {
  synced: ["Caught up", "good"],
  pending: ["Catching up", "busy"],
  new: ["Not synced yet", "warn"],
  incomplete: ["Incomplete", "warn"],
  unreachable: ["Unreachable", "bad"],
  refused: ["Refused", "bad"],
  stopped: ["Stopped", "bad"],
  failing: ["Failing", "bad"],
};

function linkPeer(link: LinkReport, status: Status, nowMs: number): Peer {
  const { address, fingerprint, pending, lastSyncAt: seenAt } = link;
  const problems = linkProblems(link, status);
  const [state, tone] =
    link.cause === "peer_revoked"
      ? (["Revoked", "bad"] as const)
      : link.awaits && !link.error
        ? (["Refilling", "warn"] as const)
        : STATES[link.state];
  const absence = seenAt === null ? 0 : (nowMs - Date.parse(seenAt)) / (status.retentionSec * 1000);
  return { name: link.name ?? address, fingerprint, address, state, tone, pending, seenAt, absence, problems };
}

function vaultPeer(vault: VaultReport): Peer {
  const { location: address, pending, lastSyncAt: seenAt } = vault;
  const [state, tone] = STATES[vault.state];
  const name = address.split(/[/\\]/).findLast(Boolean) ?? address;
  return {
    name,
    fingerprint: null,
    address,
    state,
    tone,
    pending,
    seenAt,
    absence: 0,
    problems: vaultProblems(vault),
    isVault: true,
  };
}

/** A member that a hub has not heard from since it lost its data. */
function awaitedPeer({ name, fingerprint }: Status["awaited"][number]): Peer {
  return {
    name,
    fingerprint,
    address: null,
    state: "Awaited",
    tone: "warn",
    pending: 0,
    seenAt: null,
    absence: 0,
    problems: [],
  };
}

function verdictOf(
  { mode }: Status,
  peers: readonly Peer[],
  lag: readonly Problem[],
): Omit<Health, "peers" | "problems"> {
  // An edge sees only its hub, and cannot speak for the other edges.
  const subject = mode === "hub" || mode === "mesh" ? "The fleet" : "This node";
  const rest = mode === "edge" ? " The hub's dashboard shows the other edges." : "";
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
  const known = [
    ...status.links.map((link) => linkPeer(link, status, nowMs)),
    ...status.vaults.map(vaultPeer),
    ...edges.map((edge) => edgePeer(edge, windowMs, stalls, nowMs)),
  ];
  const awaited = status.awaited.filter(
    (member) => !known.some(({ fingerprint }) => fingerprint === member.fingerprint),
  );
  // With the port closed, nothing that is run on an edge would help.
  const isCutOff = (peer: Peer): boolean => status.listening === false && peer.address === null;
  const peers = [...known, ...awaited.map(awaitedPeer)].map(
    (peer): Peer => (isCutOff(peer) ? { ...peer, state: "Locked out", tone: "warn", problems: [] } : peer),
  );
  const lag = [...ownLag(status), ...peers.flatMap((peer) => peer.problems)].sort(worstFirst);
  return { ...verdictOf(status, peers, lag), peers, problems: [...lag, ...upkeepProblems(status)] };
}
