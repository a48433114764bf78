import * as z from "zod";
import type { Call } from "../../../call/call.js";
import { requireNetwork } from "../../../call/call.js";
import { operation } from "../../../call/operation.js";
import type { Uses } from "../../../call/parts.js";
import { writeNotice } from "../../../call/shapes.js";
import { keepAlive } from "../../../clock.js";
import { FleetmemError } from "../../../errors.js";
import { LIMITS } from "../../../limits.js";
import type { Fingerprint } from "../../../names.js";
import { localWarnings } from "../../../roster/local-notice.js";
import { setting } from "../../../store/settings.js";
import { identifyMember } from "../../../sync/client/calls.js";
import { Channel, type Dialer } from "../../../sync/client/channel.js";
import type { LagParts } from "../../../sync/peers/freshness.js";
import type { Link } from "../../../sync/peers/links.js";
import { parseAddress } from "../../../sync/transports/address.js";
import type { Target } from "../../../sync/transports/transport.js";
import type { PurgeParts } from "../../maintenance/purge.js";
import { tryFinishPurges } from "../../maintenance/purging.js";
import { linkReportSchema, reportLinks } from "../link-report.js";
import { findMember } from "../roster-admin.js";

type Parts = PurgeParts & LagParts & Dialer & Uses<"replication">;

const linksOutput = () => z.object({ results: z.array(linkReportSchema()) });
const node = z.string().describe("The peer's name, the start of its fingerprint, or the link's address");

function findLinks({ links, membership, key }: Uses<"key" | "links" | "membership">, typed: string): [Link, ...Link[]] {
  const all = links.all();
  const address = /[:/]/.test(typed) ? parseAddress(typed).url : undefined;
  const fingerprint = address ? undefined : findMember(membership.roster(), typed, key.fingerprint).fingerprint;
  const [first, ...others] = all.filter((link) => link.address === address || link.fingerprint === fingerprint);
  if (first) return [first, ...others];
  throw new FleetmemError("not_found", `This node has no link to ${typed}.`, "`fleetmem link list` shows the links.");
}

function identify(
  call: Call<Dialer & Uses<"membership">>,
  typed: string,
  fingerprint: Fingerprint | null,
): Promise<Target> {
  const { parts } = call;
  requireNetwork(call, "Checking a peer's key");
  const channel = new Channel(parts, { address: parseAddress(typed).url, fingerprint, transport: null });
  return keepAlive(parts.clock, identifyMember(channel, parts));
}

export const linkList = operation({
  summary: "List the nodes that this one dials",
  access: "admin",
  input: z.strictObject({}),
  output: linksOutput,
  run: (call: Call<LagParts>) => ({ results: reportLinks(call) }),
});

export const linkAdd = operation({
  summary: "Dial another node of the fleet, and pin its key",
  access: "admin",
  input: z.strictObject({ url: z.string() }),
  output: linksOutput,
  async run(call: Call<Parts>, { url }) {
    const { links, replication } = call.parts;
    // The new peer may have joined since the last exchange.
    if (!call.caller.local) await replication.beforeRead();
    links.pin(await identify(call, url, links.at(parseAddress(url).url)?.fingerprint ?? null));
    return { results: reportLinks(call) };
  },
});

export const linkRemove = operation({
  summary: "Stop dialling a node",
  access: "admin",
  input: z.strictObject({ node }),
  output: linksOutput,
  run(call: Call<LagParts>, input) {
    const { parts } = call;
    const found = findLinks(parts, input.node);
    if (found.some(({ address }) => setting(parts.store, "quorum.peers").includes(address))) {
      throw new FleetmemError(
        "invalid_input",
        `${input.node} is a quorum peer.`,
        "First take it out with `fleetmem config set quorum.peers URL,…`.",
      );
    }
    for (const { address } of found) parts.links.remove(address);
    return { results: reportLinks(call) };
  },
});

export const linkMove = operation({
  summary: "Give a link a new address, where the same key must answer",
  access: "admin",
  input: z.strictObject({ node, url: z.string() }),
  output: linksOutput,
  async run(call: Call<Parts>, input) {
    const [link] = findLinks(call.parts, input.node);
    call.parts.links.move(link.address, await identify(call, input.url, link.fingerprint));
    return { results: reportLinks(call) };
  },
});

/** Fails with the first link's error, which carries what the other links moved. */
export async function exchangeAll(
  call: Call<PurgeParts & Uses<"replication">>,
  options: { reseed?: boolean } = {},
): Promise<{ pushed: number; pulled: number; reseeded: boolean }> {
  requireNetwork(call, "Syncing");
  const { failures, ...moved } = await call.parts.replication.syncAll(options);
  await tryFinishPurges(call.parts);
  const [first] = failures;
  if (!first) return moved;
  throw new FleetmemError(first.code, failures.map((failure) => failure.message).join(" "), first.hint, moved);
}

export const sync = operation({
  summary: "Exchange with every link and vault until caught up",
  access: "admin",
  input: z.strictObject({}),
  output: () => z.object({ pushed: z.number(), pulled: z.number(), reseeded: z.boolean(), notice: writeNotice() }),
  async run(call: Call<Parts>) {
    const { membership } = call.parts;
    const moved = await exchangeAll(call);
    const notice = localWarnings(membership, membership.workspaces("local"))
      .slice(0, LIMITS.localNoticesShown)
      .join("\n");
    return { ...moved, ...(notice && { notice }) };
  },
});
