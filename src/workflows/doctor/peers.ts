import type { Uses } from "../../call/parts.js";
import { isoTime, within } from "../../clock.js";
import { asFleetmemError } from "../../errors.js";
import { faultOn } from "../../features/fleet/link-report.js";
import { LIMITS } from "../../limits.js";
import { shortId } from "../../names.js";
import { catchUp } from "../../sync/client/catch-up.js";
import type { LagParts } from "../../sync/peers/freshness.js";
import type { Link } from "../../sync/peers/links.js";
import { disagreement, isSettled, peerStateOf, quorumOf } from "../../sync/peers/quorum.js";
import { unreachable } from "../../sync/transports/transport.js";
import { type Check, failed, passed } from "./check.js";

export type PeerParts = LagParts & Uses<"replication">;

/** One exchange, whatever the back-off. Its outcome lands in the link's row, as that of any other does. */
async function tryLink({ replication, clock }: PeerParts, { address }: Link): Promise<void> {
  const session = replication.session(address);
  let isOver = false;
  const tried = catchUp(session, { isMet: () => true, isAbandoned: () => isOver }).catch(asFleetmemError);
  const outcome = await within(clock, LIMITS.doctorLinkMs, tried);
  isOver = true;
  if (!outcome) session.noteFailure(unreachable(address, "it did not answer in time"));
}

export async function tryLinks(parts: PeerParts): Promise<void> {
  await Promise.all(parts.links.all().map((link) => tryLink(parts, link)));
}

function checkLink(parts: PeerParts, link: Link): Check[] {
  const { address, fingerprint, error } = link;
  const roster = parts.membership.roster();
  const name = fingerprint ? `${roster.nameOf(fingerprint)} (${address})` : address;
  if (error) {
    const check = error.code === "peer_identity_mismatch" ? "identity" : "link";
    return [failed(check, error.message.includes(address) ? error.message : `${name}: ${error.message}`, error.hint)];
  }
  if (!fingerprint || !link.remote) return [failed("link", `${name} has never answered.`, "Run `fleetmem sync`.")];
  const fault = faultOn(parts, link);
  return [
    fault ? failed("link", `${name}: ${fault.message}`, fault.hint) : passed("link", `${name} answered.`),
    roster.isRevoked(fingerprint)
      ? failed("identity", `The key of ${name} is revoked.`, `Run \`fleetmem link remove ${shortId(fingerprint)}\`.`)
      : passed("identity", `${name} proved the pinned key ${shortId(fingerprint)}.`),
  ];
}

export function checkLinks(parts: PeerParts): Check[] {
  const checks = parts.links.all().flatMap((link) => checkLink(parts, link));
  return checks.length > 0 ? checks : [passed("link", "This node dials no other.")];
}

export function checkClock({ store, links, clock }: PeerParts): Check {
  const fix = "Set the wrong clock, and keep it set: on Linux, `timedatectl set-ntp true`.";
  const heard = links.all().flatMap(({ address, error, remote }) => (remote && !error ? { address, ...remote } : []));
  const skewed = heard
    .filter(({ clockLeadSec }) => Math.abs(clockLeadSec) * 1000 > LIMITS.doctorSkewMs)
    .map(
      ({ address, clockLeadSec }) =>
        `The clock of ${address} is ${Math.abs(clockLeadSec)} s ${clockLeadSec > 0 ? "ahead of" : "behind"} this one.`,
    );
  if (skewed.length > 0) return failed("clock", skewed.join(" "), fix);
  if (heard.length > 0)
    return passed("clock", `It is within ${LIMITS.doctorSkewMs / 1000} s of each peer that answered.`);

  const storedAt = store.sql<{ at: number }>("SELECT stored_at AS at FROM frames ORDER BY seq DESC").get()?.at ?? 0;
  if (storedAt - clock.now() <= LIMITS.doctorSkewMs) {
    return passed("clock", "It has not run backwards. There is no peer to compare it with.");
  }
  return failed(
    "clock",
    `It says ${isoTime(clock.now())}, yet the last write was stored at ${isoTime(storedAt)}.`,
    `${fix} If it is right now, the next write clears this.`,
  );
}

export function checkQuorum({ store, links, key }: PeerParts): Check {
  const align = "Start each member with the same --quorum-writes, and all the other members as its --quorum-peers.";
  const all = links.all();
  const quorum = quorumOf(store, all);
  const ours = peerStateOf(store, links, key.fingerprint).quorum;
  if (!quorum || !ours) {
    const counting = all.find(({ remote }) => remote?.quorum?.members.includes(key.fingerprint));
    return counting
      ? failed("quorum", `${counting.address} counts this node in its quorum, and this node has none set.`, align)
      : passed("quorum", "None is set: a write is confirmed once it is on this disk.");
  }

  const answering = quorum.peers.filter(({ error, remote }) => remote && !error);
  const differences = answering.flatMap(({ address, remote }) => {
    const difference = disagreement(ours, remote?.quorum ?? null);
    return difference ? `${address} disagrees: ${difference}.` : [];
  });
  if (differences.length > 0) return failed("quorum", differences.join(" "), align);
  const up = new Set(answering.map(({ fingerprint }) => fingerprint)).size + 1;
  const count = `${up} of ${quorum.size} members answer. A write needs ${quorum.writes}, and a fresh read ${quorum.readers}.`;
  if (up < Math.max(quorum.writes, quorum.readers)) {
    return failed("quorum", count, "Start `fleetmem serve` on the members that are down, or mend their links.");
  }
  if (isSettled(store, quorum)) return passed("quorum", `${count} Their settings agree.`);
  return failed("quorum", "This node may lack writes that it once confirmed.", "Run `fleetmem sync`.");
}
