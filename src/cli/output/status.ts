import { PERSONAL_NOTICES } from "../../features/episodes/extractor/settings.js";
import type { LinkReport } from "../../features/fleet/link-report.js";
import type { VaultReport } from "../../features/vaults/report.js";
import { shortId } from "../../names.js";
import { CAPABILITIES, type Capability } from "../../release.js";
import { describeWait } from "../../sync/protocol/refill.js";
import type { Status } from "../../workflows/status/operations.js";
import { linkName, renderEdges, renderLinks, renderWorkspaces } from "./fleet.js";
import { ago, lines, plural, table } from "./layout.js";
import { style } from "./terminal.js";
import { renderVaults } from "./vaults.js";

const EVENTS_SHOWN = 5;

const LINK_LAG: Record<LinkReport["state"], string | undefined> = {
  synced: undefined,
  new: "has not synced yet",
  pending: "lacks writes from this node",
  unreachable: "is unreachable",
  refused: "is refused",
  stopped: "has stopped",
};

const VAULT_LAG: Record<VaultReport["state"], string | undefined> = {
  ...LINK_LAG,
  incomplete: "has files that have not arrived, or cannot be read",
  failing: "cannot be synced",
};

/** Each way in which this node is not caught up. An edge that lags is that edge's own affair. */
export function lagOf({ links, vaults = [], needsReseed, awaited = [], quorum, unavailable }: Status): string[] {
  // A node that dials nobody is refilled only by those that call it.
  const isCaller = ({ fingerprint }: Status["awaited"][number]): boolean =>
    !links.some((link) => link.fingerprint === fingerprint);
  const isWaiting = awaited.some(isCaller) || (needsReseed && links.length + vaults.length === 0);
  return [
    ...links.map((link) => LINK_LAG[link.state] && `The link to ${linkName(link)} ${LINK_LAG[link.state]}.`),
    ...links.map((link) => link.awaits && `${linkName(link)} ${describeWait(link.awaits)}.`),
    ...vaults.map(({ location, state }) => VAULT_LAG[state] && `The vault ${location} ${VAULT_LAG[state]}.`),
    isWaiting &&
      `It ${describeWait(awaited.map(({ name }) => name))}. If they will not return, run \`fleetmem reseed --give-up\`.`,
    needsReseed && !isWaiting && `It must reseed: run \`fleetmem ${links.length > 0 ? "sync" : "reseed"}\`.`,
    quorum?.settled === false && "It counts toward no fresh read until it has caught up with its quorum.",
    unavailable > 0 && `The text of ${plural(unavailable, "version")} has not arrived.`,
  ].filter((problem) => typeof problem === "string");
}

function verdictOf(status: Status): string {
  const problems = lagOf(status);
  if (problems.length > 0) return lines(style.yellow("Not caught up."), ...problems.map((problem) => `  ${problem}`));
  const [oldest] = [...status.links, ...(status.vaults ?? [])].map(({ lastSyncAt }) => lastSyncAt ?? "").sort();
  if (oldest) return style.green(`Caught up as of ${ago(oldest)}.`);
  return status.mode === "standalone"
    ? "It has no peers. `fleetmem vault create` syncs it through a folder, and `fleetmem serve --listen 0.0.0.0:7441` makes it a hub."
    : "";
}

function upkeepOf({ unread, purges, vaults = [], backups, embeddings, extractor }: Status): string {
  const ownPurges = purges.pending - vaults.filter(({ purgePending }) => purgePending).length;
  return lines(
    unread > 0 && style.yellow(`${plural(unread, "frame")} cannot be read by this release. Upgrade fleetmem.`),
    ownPurges > 0 && style.yellow(`${plural(ownPurges, "purge")} still to finish. Run \`fleetmem gc\`.`),
    backups && `Last backup: ${ago(backups.lastAt)}.`,
    backups?.problem && style.red(`${backups.problem} ${backups.fix}`),
    embeddings.provider !== "none" &&
      `Embeddings (${embeddings.provider}): ${embeddings.pending} pending, ${embeddings.failed} failed.`,
    embeddings.error && style.red(`The embedder fails: ${embeddings.error}`),
    extractor && `Extractor: ${extractor.pending} pending, ${extractor.failed} failed.`,
    extractor && PERSONAL_NOTICES[extractor.personal],
    extractor?.error && style.red(`The extractor fails: ${extractor.error}`),
  );
}

/** One paragraph for each older release among the peers. A thin client's server may be one that does not say. */
function renderReleases({ links, edges }: Status): string {
  const peers = [...links.map((link) => ({ ...link, name: linkName(link) })), ...edges].filter(
    ({ lacks }) => lacks?.length,
  );
  const groups = new Map<string, { names: Set<string>; lacks: string[] }>();
  for (const { name, release, lacks } of peers) {
    const group = groups.get(`${release}`) ?? { names: new Set(), lacks };
    groups.set(`${release}`, group);
    group.names.add(name);
  }
  return lines(
    [...groups].flatMap(([release, { names, lacks }]) => [
      style.yellow(`Upgrade fleetmem on ${[...names].join(", ")}. Release ${release}:`),
      ...lacks.map((capability) => `  ${CAPABILITIES[capability as Capability] ?? `lacks ${capability}`}`),
    ]),
  );
}

function renderEvents(events: Status["events"]): string {
  const brief = (value: string | number): string => String(value).replace(/[0-9a-f]{64}/g, shortId);
  const rows = events.slice(0, EVENTS_SHOWN).map(({ type, at, detail }) => [
    type,
    ago(at),
    Object.entries(detail)
      .map(([name, value]) => `${name}=${brief(value)}`)
      .join(" "),
  ]);
  return table(rows, ["EVENT", "WHEN", "DETAIL"]);
}

export function renderStatus(status: Status): string {
  const { name, fingerprint, mode, quorum, links, workspaces, events } = status;
  // In a mesh, the nodes that dial this one are its links too.
  const edges = status.edges.filter((edge) => !links.some((link) => link.fingerprint === edge.fingerprint));
  const role = quorum ? `${mode}, confirming writes on ${quorum.writes} of ${quorum.size} nodes` : mode;
  return [
    lines(`${style.bold(name)} (${shortId(fingerprint)}): ${role}`, verdictOf(status) || undefined),
    links.length > 0 && renderLinks(links),
    edges.length > 0 && renderEdges(edges),
    status.vaults?.length > 0 && renderVaults(status.vaults),
    renderWorkspaces(workspaces),
    upkeepOf(status),
    renderReleases(status),
    events.length > 0 && renderEvents(events),
  ]
    .filter(Boolean)
    .join("\n\n");
}
