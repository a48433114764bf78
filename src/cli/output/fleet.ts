import type { EdgeReport, LinkReport } from "../../features/fleet/link-report.js";
import type { WorkspaceReport } from "../../features/workspaces/operations.js";
import { shortId } from "../../names.js";
import { ago, lines, table } from "./layout.js";
import { style } from "./terminal.js";

const STATE_STYLES: Record<LinkReport["state"], (text: string) => string> = {
  synced: style.green,
  new: style.yellow,
  pending: style.yellow,
  unreachable: style.red,
  refused: style.red,
  stopped: style.red,
};

const attention = (count: number): string => (count > 0 ? style.yellow(String(count)) : "0");

export function linkName({ name, address }: LinkReport): string {
  return name ?? address;
}

function faultsOf(link: LinkReport): string[] {
  const { error, disagreement } = link;
  return [
    ...(error ? [`${style.red(`${linkName(link)}:`)} ${error.message}`, `  ${error.hint}`] : []),
    ...(disagreement ? [`${style.yellow(`${linkName(link)}:`)} its quorum differs: ${disagreement}.`] : []),
  ];
}

export function renderLinks(links: readonly LinkReport[]): string {
  const rows = links.map((link) => [
    link.name ?? "?",
    STATE_STYLES[link.state](link.state),
    ago(link.lastSyncAt),
    attention(link.pending),
    link.fingerprint ? shortId(link.fingerprint) : "?",
    `${link.address} ${style.dim([link.transport, link.quorumPeer && "quorum"].filter(Boolean).join(", "))}`,
  ]);
  return lines(table(rows, ["LINK", "STATE", "SYNCED", "UNSENT", "KEY", "ADDRESS"]), links.flatMap(faultsOf));
}

export function renderEdges(edges: readonly EdgeReport[]): string {
  const rows = edges.map((edge) => [
    edge.name,
    ago(edge.lastSeenAt),
    attention(edge.behind),
    shortId(edge.fingerprint),
    edge.needsReseed ? style.red("away past the retention window; it reseeds on its return") : "",
  ]);
  return table(rows, ["EDGE", "SEEN", "BEHIND", "KEY"]);
}

export function renderWorkspaces(workspaces: readonly WorkspaceReport[]): string {
  if (workspaces.length === 0) return "No workspaces yet. The first write to one creates it.";
  const rows = workspaces.map(({ name, memories, conflicts, digest, local, governor, deciders }) => [
    name,
    memories,
    attention(conflicts),
    shortId(digest),
    [local && "local", governor && `governor ${governor}`, deciders.length > 0 && `deciders ${deciders.join(" ")}`]
      .filter(Boolean)
      .join(", "),
  ]);
  const notices = workspaces.flatMap(({ whyLocal }) => {
    if (!whyLocal) return [];
    return [whyLocal.reason === "chosen" ? whyLocal.message : style.yellow(whyLocal.message), `  ${whyLocal.hint}`];
  });
  return lines(table(rows, ["WORKSPACE", "MEMORIES", "CONFLICTS", "DIGEST"]), notices);
}
