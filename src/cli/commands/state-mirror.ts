import { setTimeout as delay } from "node:timers/promises";
import { resolveWorkspace } from "../../call/projects/auto-workspace.js";
import { asFleetmemError, FleetmemError } from "../../errors.js";
import type { ReadReport } from "../../features/guard/shapes.js";
import { LIMITS } from "../../limits.js";
import { workspaceName } from "../../names.js";
import { type MirrorReport, mirrorState } from "../../workflows/mirror/mirror.js";
import type { Cli } from "../cli.js";
import { command } from "../command.js";
import { lines, plural } from "../output/layout.js";
import { style } from "../output/terminal.js";
import type { Input } from "../parsing/declaration.js";
import { allDecisions, allDocuments, allTasks } from "../steps/all-pages.js";

type Mirrored = MirrorReport & Partial<ReadReport> & { conflicts: string[] };

function workspaceOf({ caller, home }: Cli): string {
  return workspaceName(resolveWorkspace(String(caller.workspace), process.cwd(), { home }));
}

async function mirrorOnce(cli: Cli, dir: string, read: Input): Promise<Mirrored> {
  const { documents, proposals, governor, next, ...report } = await allDocuments(cli, read);
  const { results: decisions } = await allDecisions(cli);
  const { results: tasks } = await allTasks(cli).catch((error) => {
    // A server of an earlier release has no tasks.
    if (asFleetmemError(error).code === "not_found") return { results: [] };
    throw error;
  });
  const workspace = workspaceOf(cli);
  // An empty workspace is a mistyped name or home more often than not, and must not empty an earlier mirror.
  const files = report.notice
    ? { written: [], kept: [], removed: [], unchanged: 0, skipped: [] }
    : mirrorState(dir, { workspace, documents, decisions, tasks });
  const conflicts = documents.filter((document) => document.conflicts.length > 0).map(({ path }) => path);
  return { ...files, conflicts, ...report };
}

function render({ written, kept, removed, unchanged, skipped, conflicts }: Mirrored): string {
  const warnings = lines(
    kept.map((path) => `Kept ${path}: it was edited by hand. Save it with \`fleetmem state write\`, or delete it.`),
    skipped.map(({ path, reason }) => `Skipped ${path}: ${reason}`),
    conflicts.map((path) => `${path} has a conflict; the file holds one of its versions.`),
  );
  const summary = `Wrote ${plural(written.length, "file")}, removed ${removed.length}, ${unchanged} unchanged.`;
  return lines(summary, warnings !== "" && style.yellow(warnings));
}

/** Looks at the workspace's digest, which works through a thin client too, and mirrors again when it has moved. */
async function watch(cli: Cli, dir: string, read: Input): Promise<Mirrored> {
  const stop = cli.stopSignal();
  await cli.backend({ worker: !cli.caller.local });
  const digest = async (): Promise<string | undefined> =>
    (await cli.call("workspaceList")).results.find(({ name }) => name === workspaceOf(cli))?.digest;
  let last = await mirrorOnce(cli, dir, read);
  let seen: string | undefined;
  let said = render(last);
  cli.out.note(`${said}\nWatching for changes.`);
  while (await delay(LIMITS.mirrorPollMs, true, { signal: stop }).catch(() => false)) {
    try {
      const current = await digest();
      if (current === seen) continue;
      last = await mirrorOnce(cli, dir, {});
      seen = current;
      if (last.written.length + last.removed.length + last.kept.length === 0) continue;
      if (render(last) !== said || last.written.length > 0) cli.out.note(render(last));
      said = render(last);
    } catch (error) {
      const warning = `warning: ${asFleetmemError(error).message}`;
      if (warning !== said) cli.out.note(warning);
      said = warning;
    }
  }
  return last;
}

export const mirror = command<Mirrored>({
  summary: "Write the documents, the decision log and the task list to a folder, as read-only files",
  kind: "read",
  args: { "<dir>": "The folder. A file in it that was edited by hand is kept and reported" },
  options: { "--watch": "Keep it current until stopped" },
  examples: ["state mirror shared-state/ --workspace ops", "state mirror shared-state/ --watch"],
  run(cli, { dir, watch: isWatching, ...read }) {
    if (!dir) throw new FleetmemError("invalid_input", "The folder's name is empty.", "Name a folder.");
    return (isWatching ? watch : mirrorOnce)(cli, String(dir), read);
  },
  render,
});
