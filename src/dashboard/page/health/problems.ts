import type { LinkCause } from "../../../features/fleet/link-cause.js";
import type { LinkReport } from "../../../features/fleet/link-report.js";
import type { VaultReport } from "../../../features/vaults/report.js";
import { shellWord } from "../../../text.js";
import type { Status } from "../../../workflows/status/operations.js";
import { plural } from "../wording.js";

export interface Step {
  /** A word in capitals stands for something that only the reader knows. */
  command: string;
  /** The node on which to run it, if not this one. */
  on?: string;
}

export interface Problem {
  tone: "bad" | "warn";
  title: string;
  /** May hold commands between backticks. */
  detail: string;
  /** In order. None where no command would mend it. */
  steps: Step[];
}

export const run = (words: string, on?: string): Step => ({ command: `fleetmem ${words}`, ...(on && { on }) });

function when(holds: unknown, title: string, detail: string, ...steps: Step[]): Problem[] {
  return holds ? [{ tone: "warn", title, detail, steps }] : [];
}

interface LinkFacts extends LinkReport {
  name: string;
  /** Its address, as a word of a command. */
  at: string;
  status: Status;
}

/** A peer words its own refusals, so its hint is never offered as the command to copy. */
const REMEDIES: Record<LinkCause, (link: LinkFacts) => [advice: string, ...Step[]]> = {
  down: ({ name, lacks, release }) =>
    release === null || lacks.includes("resume")
      ? [`Start \`fleetmem serve\` on ${name} with the flags that it had, and check any tunnel or proxy on the way.`]
      : [
          "If it does run, check any tunnel or proxy on the way. If it has moved, run `fleetmem link move NODE URL`.",
          run("serve --resume", name),
        ],
  not_a_peer: ({ at }) => ["URL is the address of its peer port, the one after --listen.", run(`link move ${at} URL`)],
  untrusted: ({ at, transport }) => [
    "If the certificate is from your own authority, CA_FILE is that authority's certificate.",
    run("config set sync.ca CA_FILE"),
    ...(transport === "pinned-tls" ? [run(`link move ${at} ${at}`)] : []),
  ],
  other_certificate: ({ at }) => ["If that is meant, have the link accept it.", run(`link move ${at} ${at}`)],
  other_key: ({ name }) => [
    `If ${name} was replaced and its key was exported, start it with \`fleetmem serve --recover KEYFILE\` instead. Otherwise join the new one.`,
    run("invite", `the new ${name}`),
    run("join TOKEN --new-fleet"),
  ],
  cut_off: () => ["It keeps its data and its grant.", run("invite --rejoin", "an admin"), run("join TOKEN")],
  revoked: ({ at, status }) => [
    "A revoked key never returns. To go on, move into a new home, and then point your agents at that.",
    run("invite", "an admin"),
    run("join TOKEN --home NEW_HOME"),
    ...status.workspaces.map(({ name }) => {
      const workspace = `--workspace ${shellWord(name)}`;
      return run(`export ${workspace} | fleetmem import - --home NEW_HOME`);
    }),
    run(`link remove ${at}`),
  ],
  peer_revoked: ({ at, address, quorumPeer, status }) => {
    const others = status.links.filter((link) => link.quorumPeer && link.address !== address);
    const peers = shellWord(JSON.stringify(others.map((link) => link.address)));
    const writes = Math.min(status.quorum?.writes ?? 1, others.length + 1);
    const fewer = writes < (status.quorum?.writes ?? 1) ? [run(`config set quorum.writes ${writes}`)] : [];
    const steps = quorumPeer ? [...fewer, run(`config set quorum.peers ${peers}`)] : [];
    return ["Its key is revoked, so stop dialling it.", ...steps, run(`link remove ${at}`)];
  },
};

function awaiting(who: string, names: readonly string[], on?: string): Problem[] {
  const giveUp = `If they will not return, run \`fleetmem reseed --give-up\` ${on ? `on ${on}` : "here"}.`;
  const title = `${who} has lost data, and waits for ${names.join(", ") || "a member that knew it"}`;
  return when(true, title, `Until then, reads may lack writes. ${giveUp}`, ...names.map((name) => run("sync", name)));
}

const FAILURES: Partial<Record<LinkReport["state"], string>> = {
  unreachable: "is unreachable",
  refused: "is refused",
  stopped: "has stopped",
};

function failureOf(link: LinkFacts): Problem[] {
  const { name, state, cause, error } = link;
  const says = cause === "peer_revoked" ? "leads to a revoked node" : FAILURES[state];
  if (!says) {
    return when(state === "new", `The link to ${name} has not synced yet`, "Nothing has passed over it.", run("sync"));
  }
  const [advice, ...steps] = cause ? REMEDIES[cause](link) : [error?.hint];
  return [{ tone: "bad", title: `The link to ${name} ${says}`, detail: `${error?.message ?? ""} ${advice}`, steps }];
}

export function linkProblems(report: LinkReport, status: Status): Problem[] {
  const { address, disagreement, peerQuorum, awaits, error } = report;
  const name = report.name ?? address;
  const { quorum } = status;
  const onlyCountDiffers = quorum && peerQuorum?.size === quorum.size && peerQuorum.writes !== quorum.writes;
  return [
    ...failureOf({ ...report, name, at: shellWord(address), status }),
    ...(awaits && !error ? awaiting(name, awaits, name) : []),
    ...when(
      disagreement,
      `${name} has another quorum`,
      `${disagreement}. Every member needs the same count, and all the others as its \`quorum.peers\`.`,
      ...(onlyCountDiffers ? [run(`config set quorum.writes ${quorum.writes}`, name)] : []),
    ),
  ];
}

export function vaultProblems({ location, state, error, problems }: VaultReport): Problem[] {
  const said = [error ?? [], problems].flat().map(({ message, hint }) => `${message} ${hint}`);
  if (state === "new") return when(true, `The vault ${location} has not synced yet`, said.join(" "), run("sync"));
  if (said.length === 0) return [];
  const title = `The vault ${location} ${error ? "cannot be synced" : "lacks some files"}`;
  return [{ tone: error ? "bad" : "warn", title, detail: said.join(" "), steps: [] }];
}

/** What keeps this node from being caught up, apart from its peers. */
export function ownLag(status: Status): Problem[] {
  const { needsReseed, awaited, links, vaults, edges, listening, quorum, unavailable, unread } = status;
  const dials = links.length + vaults.length > 0;
  const callers = awaited.filter(({ fingerprint }) => !links.some((link) => link.fingerprint === fingerprint));
  const isWaiting = callers.length > 0 || (needsReseed && !dials);
  const names = callers.map(({ name }) => name);
  return [
    ...when(
      listening === false && edges.length + callers.length > 0,
      "This node has no peer port open",
      "The nodes that dial it cannot reach it. Stop this `serve`, and start it as it ran before.",
      run("serve --resume"),
    ),
    ...(isWaiting ? awaiting("This node", names) : []),
    ...when(
      needsReseed && !isWaiting,
      "This node must reseed",
      "It was away past the retention window, or lost its database.",
      run("sync"),
    ),
    ...when(
      quorum?.settled === false,
      "This node has not caught up with its quorum",
      "Until it has, it counts toward no fresh read.",
      run("sync"),
    ),
    ...when(
      unavailable,
      `The text of ${plural(unavailable, "version")} has not arrived`,
      dials ? "A peer may still hold it." : "A node that holds it sends it when it next calls.",
      ...(dials ? [run("sync")] : []),
    ),
    ...when(
      unread,
      `${plural(unread, "frame")} cannot be read by this release`,
      "A newer node wrote them. They are stored and forwarded. Upgrade fleetmem here in the way that it was installed.",
    ),
  ];
}

/** What needs attention, and does not change the verdict. */
export function upkeepProblems({ purges, vaults, embeddings, backups, extractor }: Status): Problem[] {
  const inVaults = vaults.filter(({ purgePending }) => purgePending).length;
  const pending = purges.pending - inVaults;
  return [
    ...when(
      pending,
      `${plural(pending, "purge")} still to finish`,
      "The text may still be in this node's files.",
      run("gc"),
    ),
    ...when(
      inVaults,
      "A vault may still hold purged text",
      "Each sync goes on erasing it, once every file can be read.",
    ),
    ...when(
      embeddings.error,
      "The embedder fails",
      `Recall falls back to text. ${embeddings.error} Once that is mended, embed what was missed.`,
      run("embeddings run"),
    ),
    ...when(extractor?.error, "The extractor fails", `${extractor?.error} It is tried again by itself.`),
    ...when(backups?.problem, "Backups need attention", `${backups?.problem} ${backups?.fix}`),
  ];
}
