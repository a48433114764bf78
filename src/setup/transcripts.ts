import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { isAuto } from "../call/projects/auto-workspace.js";
import { locateHome } from "../store/home.js";
import {
  holdsTurns,
  isTranscriptFormat,
  type TranscriptFormat,
} from "../workflows/transfer/formats/transcript-formats.js";
import { isWithin } from "../workflows/transfer/sources/files.js";
import { folder } from "./clients.js";
import { Registrations } from "./registrations.js";
import { shellLine } from "./shell.js";

const FOLDERS: Record<TranscriptFormat, () => string> = {
  "claude-code": () => join(folder("CLAUDE_CONFIG_DIR", ".claude"), "projects"),
  codex: () => join(folder("CODEX_HOME", ".codex"), "sessions"),
  gemini: () => join(folder("GEMINI_CLI_HOME", "."), ".gemini/tmp"),
};

function countIn(dir: string): number {
  try {
    const names = existsSync(dir) ? readdirSync(dir, { recursive: true, encoding: "utf8" }) : [];
    return names.filter((name) => /\.jsonl$|session-[^\\/]*\.json$/.test(name) && holdsTurns(name)).length;
  } catch {
    return 0;
  }
}

/** Says so if the client has transcripts to bring. */
export function transcriptNotes(client: string): string[] {
  const dir = isTranscriptFormat(client) && FOLDERS[client]();
  const count = dir ? countIn(dir) : 0;
  if (!dir || count === 0) return [];
  const command = shellLine(["fleetmem", "import", dir, "--format", client]);
  return [
    `It has ${count} earlier transcript${count === 1 ? "" : "s"}. To bring them into your personal workspace, run: ${command}`,
  ];
}

/** The workspace that setup gave the hooks in this folder, if it named one. */
export function setUpFor(home: string | undefined, dir: string): string | undefined {
  const [nearest] = new Registrations(locateHome(home).dir)
    .all()
    .filter(({ project, args }) => args?.includes("--workspace") && (project === null || isWithin(dir, project)))
    .sort((a, b) => (b.project?.length ?? 0) - (a.project?.length ?? 0));
  const workspace = nearest?.args?.[nearest.args.indexOf("--workspace") + 1];
  return workspace === undefined || isAuto(workspace) ? undefined : workspace;
}
