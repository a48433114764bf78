import { FleetmemError } from "../../errors.js";
import { LIMITS } from "../../limits.js";
import { isPlaceholder } from "../../names.js";
import { DEFAULTS } from "../../store/settings.js";
import type { Brief } from "./brief.js";
import { combine, type Findings, NO_FINDINGS, renderPreflight } from "./report.js";
import { isRelativeFolder, requireFolder, scanRepository } from "./repository.js";

/** What a node answers: the workspace's part, and how the caller should scan its own. */
export interface NodeFindings extends Findings {
  folders: string[];
  limit: number;
}

function optionalText(field: string, value: unknown): string | undefined {
  if (value === undefined || value === null || value === "") return undefined;
  if (typeof value === "string" && value.length <= LIMITS.queryChars && !/[\0\n]/.test(value)) return value;
  throw new FleetmemError(
    "invalid_input",
    `Invalid input: "${field}" must be one line of text.`,
    "Correct it, or leave it out.",
  );
}

/** A thin client whose server is out of reach still has its repository. */
function withoutNode(name: string, input: Record<string, unknown>, error: unknown): NodeFindings {
  if (!(error instanceof FleetmemError && error.code === "peer_unreachable")) throw error;
  const warnings = [`The workspace was not read. ${error.message}`];
  const asked = Math.trunc(Number(input.limit));
  const limit = asked > 0 ? Math.min(asked, LIMITS.listResults) : LIMITS.preflightListed;
  const findings = { ...NO_FINDINGS, warnings, folders: DEFAULTS["preflight.folders"], limit };
  if (name === "preflight") return findings;
  const brief: Brief = {
    ...findings,
    ...{
      documents: [],
      decisions: [],
      pinned: [],
      memories: [],
      personal: [],
      sessions: [],
      tasks: [],
      messages: [],
      caveats: [],
    },
    omitted: { documents: 0, decisions: 0, pinned: 0, memories: 0, personal: 0, sessions: 0, tasks: 0, messages: 0 },
    budget: Number(input.budget) || LIMITS.briefTokens,
  };
  const freshness = { lastSyncAt: null, stalenessSec: null, pending: 0, needsReseed: false, unread: 0 };
  return Object.assign(findings, brief, { freshness });
}

/**
 * Adds the repository to a preflight or a brief. It runs in the caller's process, and no operation reads a folder,
 * so a remote caller cannot name one on the server.
 */
export async function withRepository(
  name: "preflight" | "brief",
  { dir: typedDir, author: typedAuthor, ...input }: Record<string, unknown>,
  agent: string | undefined,
  ask: (input: object) => Promise<NodeFindings>,
): Promise<NodeFindings & { text: string }> {
  const dir = optionalText("dir", typedDir);
  const author = optionalText("author", typedAuthor);
  if (dir !== undefined) requireFolder(dir);
  const answer = await ask(input).catch((error) => withoutNode(name, input, error));
  const { limit } = answer;
  const folders = answer.folders.filter(isRelativeFolder);
  const named = agent === undefined || isPlaceholder(agent) ? undefined : agent;
  const found = await scanRepository({ dir, folders, author, agent: named, limit });
  const combined = { ...answer, ...combine(found, answer, limit) };
  if (name === "brief")
    return { ...combined, ...(await import("./brief.js")).fitBrief(combined as NodeFindings & Brief) };
  return { ...combined, text: renderPreflight(combined, "text", Number(input.limit) ? limit : undefined) };
}
