import * as z from "zod";
import { FleetmemError, messageOf } from "../../errors.js";
import { DECISION_LOG_PATH, decisionLog } from "../../features/decisions/decision-log.js";
import type { Decision } from "../../features/decisions/decisions.js";
import { foldPath } from "../../features/documents/path.js";
import type { TaskReport } from "../../features/tasks/report.js";
import { TASK_LIST_PATH, taskListPage } from "../../features/tasks/task-list.js";
import { sha256Hex } from "../../log/bytes.js";
import { MirrorFolder } from "./mirror-folder.js";

/** The hash of each file as the mirror wrote it. A file that no longer has its hash was edited by hand. */
const MANIFEST = ".fleetmem-mirror.json";
const manifestSchema = z.object({
  format: z.literal(1),
  workspace: z.string(),
  files: z.array(z.tuple([z.string(), z.string()])),
});

export interface MirroredState {
  workspace: string;
  documents: readonly { path: string; text: string }[];
  /** Newest first. */
  decisions: readonly Decision[];
  tasks?: readonly TaskReport[];
}

export interface MirrorReport {
  written: string[];
  /** Files that the mirror did not write as they now are. It leaves them alone until they are deleted. */
  kept: string[];
  removed: string[];
  unchanged: number;
  skipped: { path: string; reason: string }[];
}

function readManifest(folder: MirrorFolder, dir: string, workspace: string): Map<string, string> {
  let manifest: z.infer<typeof manifestSchema>;
  try {
    manifest = manifestSchema.parse(JSON.parse(String(folder.read(MANIFEST))));
  } catch {
    // Without one, every file that differs is kept.
    return new Map();
  }
  if (manifest.workspace === workspace) return new Map(manifest.files);
  throw new FleetmemError(
    "invalid_input",
    `${dir} mirrors the workspace "${manifest.workspace}", not "${workspace}".`,
    "Give each workspace a folder of its own.",
  );
}

/** A document at a generated file's path, such as a log that was kept by hand, stands above what is generated. */
function filesOf({ documents, decisions, tasks = [] }: MirroredState): Map<string, string> {
  const files = new Map(documents.map(({ path, text }) => [path, text]));
  const add = (path: string, page: string): void => {
    const own = files.get(path);
    files.set(path, `${own ? `${own.trimEnd()}\n\n` : ""}${page}`);
  };
  if (decisions.length > 0 || !files.has(DECISION_LOG_PATH)) add(DECISION_LOG_PATH, decisionLog(decisions));
  if (tasks.length > 0) add(TASK_LIST_PATH, taskListPage(tasks));
  return files;
}

function update(folder: MirrorFolder, files: Map<string, string>, hashes: Map<string, string>): MirrorReport {
  const report: MirrorReport = { written: [], kept: [], removed: [], unchanged: 0, skipped: [] };
  const attempt = (path: string, work: () => void): void => {
    try {
      const reason = folder.obstacle(path);
      if (reason) report.skipped.push({ path, reason });
      else work();
    } catch (error) {
      report.skipped.push({ path, reason: `${messageOf(error)}.` });
    }
  };

  for (const [path, hash] of [...hashes].filter(([known]) => !files.has(known))) {
    attempt(path, () => {
      const found = folder.hash(path);
      if (found !== undefined && found !== hash) return void report.kept.push(path);
      if (found !== undefined) report.removed.push(path);
      folder.remove(path);
      hashes.delete(path);
    });
  }

  // Of two paths that differ only in letter case, the one that has the file keeps it. That holds on every file system,
  // since a mirror may be copied to another.
  const holders = new Map([...hashes.keys()].map((path) => [foldPath(path), path]));
  for (const [path, text] of files) {
    const holder = holders.get(foldPath(path)) ?? path;
    holders.set(foldPath(path), holder);
    if (holder !== path) {
      report.skipped.push({ path, reason: `It differs from ${holder} only in letter case.` });
      continue;
    }
    attempt(path, () => {
      const found = folder.hash(path);
      const wanted = sha256Hex(text);
      if (found === wanted) report.unchanged++;
      else if (found !== undefined && found !== hashes.get(path)) return void report.kept.push(path);
      else {
        folder.write(path, text);
        report.written.push(path);
      }
      hashes.set(path, wanted);
    });
  }
  return report;
}

/** Makes `dir` hold the documents, the decision log and the task list as read-only files. It never overwrites what a person wrote. */
export function mirrorState(dir: string, state: MirroredState): MirrorReport {
  try {
    const folder = new MirrorFolder(dir);
    const hashes = readManifest(folder, dir, state.workspace);
    const report = update(folder, filesOf(state), hashes);
    const manifest = `${JSON.stringify({ format: 1, workspace: state.workspace, files: [...hashes] })}\n`;
    if (folder.hash(MANIFEST) !== sha256Hex(manifest)) folder.write(MANIFEST, manifest);
    return report;
  } catch (error) {
    if (error instanceof FleetmemError) throw error;
    throw new FleetmemError(
      "storage_failed",
      `Cannot write the mirror in ${dir}: ${messageOf(error)}.`,
      "Check that it is a folder, that you may write there, and that the disk has room.",
    );
  }
}
