import type { Identity } from "../../call/call.js";
import { type ErrorCode, FleetmemError } from "../../errors.js";
import { LIMITS } from "../../limits.js";
import { ContentKeys } from "./content-keys.js";
import {
  type Entry,
  type Fields,
  IDENTITY_FIELDS,
  IMPORT_FORMATS,
  isSkip,
  type Refused,
  type Skip,
} from "./formats/entry.js";
import { type ReadOptions, readEntries } from "./formats/read.js";
import { filesOf, realPathOf, type Source, type SourceFile, type SourceFiles } from "./formats/source.js";
import type { BatchResult } from "./import-batch.js";
import { Naming } from "./naming.js";
import { type SourceCalls, SourceTracker, type TrackedFile } from "./source-tracker.js";
import type { Origin } from "./sources/following.js";

export interface ImportOptions extends ReadOptions {
  /** What the caller will supply to records that lack their own. */
  identity: Identity;
  /** Also forgets what the source brought before and no longer says, and mends what it says otherwise. */
  sync?: boolean | undefined;
  /** Lets a sync retire although the source is missing, empty or partly unreadable. */
  force?: boolean | undefined;
  dryRun?: boolean | undefined;
  onProgress?: ((progress: ImportProgress) => void) | undefined;
}

export interface ImportProgress {
  records: number;
  bytes: number;
  /** Unknown for a pipe. */
  totalBytes: number | undefined;
}

export interface ImportResult {
  imported: number;
  unchanged: number;
  /** Memories that the source brought and no longer says so, and that are still current. */
  stale: number;
  /** Those that a sync has forgotten. */
  retired: number;
  /** Those that it has brought in line, if any. */
  updated?: number;
  /** The first of them, where there are very many. */
  skipped: Skip[];
  skippedTotal: number;
  warnings: string[];
  /** Where the records went. */
  workspaces: string[];
}

/** Calls the `import` operation, of this node or of a remote one. With `local`, it does not wait for peers. */
export type SendBatch = (records: Fields[], local: boolean, following?: object) => Promise<BatchResult>;

/** Reads a file, folder or stream on the caller's side and sends its records in batches. The node opens no path. */
export async function importFrom(
  source: Source,
  options: ImportOptions,
  send: SendBatch,
  calls?: SourceCalls,
): Promise<ImportResult> {
  refuseUnknown("format", options.format, IMPORT_FORMATS);
  refuseUnknown("date order", options.dateOrder, ["dmy", "mdy"]);
  const { sync = false, force, dryRun, onProgress, identity, ...reading } = options;
  const files = sourceFiles(source, options);
  if (files.files.length > LIMITS.importFiles)
    throw new FleetmemError(
      "too_large",
      `The folder has ${files.files.length} files to import, and one import takes ${LIMITS.importFiles}. Nothing was imported.`,
      "Import the folders inside it one at a time.",
    );
  if (sync && files.root === undefined)
    throw new FleetmemError(
      "invalid_input",
      "Only a file or a folder can be synced, and not a stream.",
      "Name its path.",
    );
  const tracker =
    calls && (await SourceTracker.open(calls, files.root, sync, { ...reading, subject: identity.subject }));
  const run = new ImportRun(files, options, send, tracker);
  try {
    return await run.finish();
  } finally {
    run.close();
  }
}

const FORCE = "Nothing was retired. To forget all that it brought, add --force.";

function sourceFiles(source: Source, { format, sync, force }: ImportOptions): SourceFiles {
  try {
    return filesOf(source, format);
  } catch (error) {
    if (!sync || !(error instanceof FleetmemError) || error.code !== "not_found") throw error;
    if (force) return { root: realPathOf(String(source)), isFolder: true, files: [], others: 0 };
    throw new FleetmemError(error.code, error.message, `${error.hint} ${FORCE}`);
  }
}

type Held = { line: number; file?: string | undefined; tracked: TrackedFile | undefined } & (
  | { record: Fields; origin: Origin }
  | Refused
);

class ImportRun {
  private readonly naming: Naming;
  private readonly warnings = new Set<string>();
  private readonly workspaces = new Set<string>();
  private readonly lacking = new Set<string>();
  private readonly skipped: Skip[] = [];
  private readonly skipCodes = new Set<ErrorCode>();
  private readonly counts = { imported: 0, unchanged: 0, skippedTotal: 0 };
  private readonly followed = { updated: 0, outdated: 0 };
  private readonly progress: ImportProgress;
  private byName: Map<string | undefined, SourceFile> | undefined;
  /** Skips wait here too, so that they are reported in the order of the file. */
  private batch: Held[] = [];
  private batchBytes = 0;
  private unconfirmed: FleetmemError | undefined;

  constructor(
    private readonly source: SourceFiles,
    private readonly options: ImportOptions,
    private readonly send: SendBatch,
    private readonly tracker: SourceTracker | undefined,
  ) {
    this.naming = new Naming(options.identity, tracker);
    const totalBytes = source.files.reduce((sum, file) => sum + (file.size ?? Number.NaN), 0);
    this.progress = { records: 0, bytes: 0, totalBytes: Number.isNaN(totalBytes) ? undefined : totalBytes };
  }

  async finish(): Promise<ImportResult> {
    const { sync = false, force = false, dryRun = false } = this.options;
    for (const file of this.source.files) {
      const begun = this.tracker?.begin(file) ?? { tracked: undefined, whole: undefined };
      if (typeof begun === "object") await this.read(file, begun.tracked, begun.whole);
      else {
        this.counts.unchanged += begun;
        this.progress.bytes += file.size ?? 0;
      }
    }
    await this.flush();
    const { updated, outdated } = this.followed;
    if (this.counts.imported + this.counts.unchanged + updated === 0 && !(sync && force)) {
      const { code, message, hint, details } = this.nothingUsable();
      throw new FleetmemError(code, message, sync ? `${hint} ${FORCE}` : hint, details);
    }
    for (const path of sync && !force ? (this.tracker?.partialPaths() ?? []) : [])
      this.warn(`Some of ${path} could not be imported, so nothing of it was retired. Mend it, or add --force.`);
    const { stale = 0, retired = 0 } = (await this.tracker?.settle({ sync, force, dryRun })) ?? {};
    if (this.source.others > 0) this.warn(`${this.source.others} file(s) of other kinds in the folder were not read.`);
    const result = {
      ...this.counts,
      stale: stale + outdated,
      retired,
      ...(updated > 0 && { updated }),
      skipped: this.skipped,
      warnings: [...this.warnings],
      workspaces: [...this.workspaces],
    };
    if (!this.unconfirmed) return result;
    const { code, message, hint, details } = this.unconfirmed;
    throw new FleetmemError(code, message, hint, { ...details, ...result });
  }

  close(): void {
    this.naming.close();
  }

  private warn(message: string): void {
    if (this.warnings.size < LIMITS.importSkipsListed) this.warnings.add(message);
  }

  private async read(file: SourceFile, tracked: TrackedFile | undefined, whole: Buffer | undefined): Promise<void> {
    const name = this.source.isFolder ? file.name : undefined;
    const ownKeys = new ContentKeys();
    await this.tracker?.learnOverruled();
    for await (const entry of this.entriesOf(file, tracked, whole)) {
      const held = isSkip(entry) ? entry : this.naming.completed(entry, ownKeys, tracked);
      if (!held) continue;
      const bytes = "record" in held ? Buffer.byteLength(JSON.stringify(held.record)) : 0;
      const isFull =
        this.batch.length >= LIMITS.importBatchRecords || this.batchBytes + bytes > LIMITS.importBatchBytes;
      if (isFull) await this.flush();
      this.batch.push({ file: name, tracked, ...held });
      this.batchBytes += bytes;
    }
    ownKeys.close();
  }

  private entriesOf(
    file: SourceFile,
    tracked: TrackedFile | undefined,
    whole: Buffer | undefined,
  ): AsyncIterable<Entry> {
    // What warns, or depends on another file, is read each time.
    const unsettle = (): void => void (tracked && Object.assign(tracked, { digest: undefined }));
    const sibling = async (name: string): Promise<string | undefined> => {
      unsettle();
      this.byName ??= new Map(this.source.files.map((other) => [other.name, other]));
      return this.byName.has(name) ? (this.byName.get(name)?.whole()?.toString() ?? "") : undefined;
    };
    const place = { name: file.name, path: file.path, sibling, subject: this.options.identity.subject };
    const format = this.options.format ?? (this.source.isFolder ? "markdown" : undefined);
    const entries = readEntries(
      this.counted(whole ? [whole] : file.bytes()),
      place,
      { ...this.options, format },
      (message) => {
        unsettle();
        this.warn(message);
      },
    );
    return this.source.isFolder || this.options.force ? withFailureAsSkip(entries) : entries;
  }

  private async *counted(chunks: AsyncIterable<Uint8Array> | Uint8Array[]): AsyncGenerator<Uint8Array> {
    for await (const chunk of chunks) {
      this.progress.bytes += chunk.length;
      this.options.onProgress?.(this.progress);
      yield chunk;
    }
  }

  private async flush(): Promise<void> {
    const batch = this.batch;
    this.batch = [];
    this.batchBytes = 0;
    const sent = batch.filter((held) => "record" in held);
    const result = sent.length > 0 ? await this.sendBatch(sent) : undefined;
    this.counts.imported += result?.imported ?? 0;
    this.counts.unchanged += result?.unchanged ?? 0;
    this.followed.updated += result?.updated ?? 0;
    this.followed.outdated += result?.outdated ?? 0;
    for (const notice of result?.notice?.split("\n") ?? []) this.warn(notice);
    for (const workspace of result?.workspaces ?? []) this.workspaces.add(workspace);
    for (const field of result?.skipped.flatMap((skip) => skip.missing ?? []) ?? []) this.lacking.add(field);
    for (const [index, { tracked, origin }] of sent.entries()) {
      if (tracked) SourceTracker.note(tracked, result?.refs?.[index], origin.isLeftover);
    }

    const refused = new Map<Held | undefined, Pick<BatchResult["skipped"][number], "code" | "reason">>(
      result?.skipped.map((skip) => [sent[skip.line - 1], skip]),
    );
    for (const held of batch) {
      const skip = "record" in held ? refused.get(held) : { code: "invalid_input" as const, ...held };
      if (!skip) continue;
      // These were read, and what they say is known. Any other skip may be of a line that was imported before.
      const isUnderstood = "isHarmless" in skip || ["secret_detected", "key_reused"].includes(skip.code);
      if (held.tracked)
        Object.assign(held.tracked, { digest: undefined, isPartial: held.tracked.isPartial || !isUnderstood });
      this.skipCodes.add(skip.code);
      if (++this.counts.skippedTotal > LIMITS.importSkipsListed) continue;
      this.skipped.push({ ...(held.file && { file: held.file }), line: held.line, reason: skip.reason });
    }
    this.progress.records += batch.length;
    this.options.onProgress?.(this.progress);
  }

  /** Without a quorum the import goes on, and fails at its end. Any other failure of the node stops it. */
  private async sendBatch(sent: { record: Fields; origin: Origin }[]): Promise<BatchResult> {
    const { tracker, options } = this;
    const following = tracker && {
      origins: sent.map(({ origin }) => origin),
      sync: options.sync,
      machine: tracker.machine,
    };
    try {
      return await this.send(
        sent.map(({ record }) => record),
        this.unconfirmed !== undefined,
        following,
      );
    } catch (error) {
      if (!(error instanceof FleetmemError)) throw error;
      if (error.code === "quorum_not_met") {
        this.unconfirmed ??= error;
        return error.details as unknown as BatchResult;
      }
      const { imported } = this.counts;
      if (imported === 0) throw error;
      const hint = `${error.hint} ${imported} records were imported before this. Running the import again adds only the rest.`;
      throw new FleetmemError(error.code, error.message, hint, { ...error.details, imported });
    }
  }

  private nothingUsable(): FleetmemError {
    const [first] = this.skipped;
    const what = this.source.isFolder ? "folder" : "file";
    if (!first) {
      const hint = this.source.isFolder
        ? "A folder is searched for Markdown files. For other kinds, name the format with --format."
        : "Check that the export which made it succeeded.";
      return new FleetmemError("invalid_input", `The ${what} is empty: it holds no records.`, hint);
    }
    const missing = IDENTITY_FIELDS.filter((field) => this.lacking.has(field));
    if (missing.length > 0) {
      const message = `The ${what} names no ${listed(missing)} for its records.`;
      return new FleetmemError("identity_required", message, `Pass ${flagsFor(missing)}.`, { missing });
    }
    const [code = "invalid_input"] = this.skipCodes.size === 1 ? this.skipCodes : [];
    return new FleetmemError(
      code,
      `Nothing in the ${what} can be imported. ${first.file ? `${first.file}, line` : "Line"} ${first.line}: ${first.reason}`,
      "Fix the records, or name the format with --format if it was mistaken.",
      { skipped: this.skipped.slice(0, LIMITS.importTitleLines) },
    );
  }
}

/** One unreadable file of a folder costs no other. */
async function* withFailureAsSkip(entries: AsyncIterable<Entry>): AsyncGenerator<Entry> {
  try {
    yield* entries;
  } catch (error) {
    if (!(error instanceof FleetmemError)) throw error;
    yield { line: 1, reason: `${error.message} ${error.hint}` };
  }
}

function refuseUnknown(what: string, value: string | undefined, known: readonly string[]): void {
  if (value === undefined || known.includes(value)) return;
  throw new FleetmemError("invalid_input", `"${value}" is not a ${what}.`, `Use ${listed(known)}.`);
}

function listed(words: readonly string[]): string {
  return new Intl.ListFormat("en-GB", { type: "disjunction" }).format(words);
}

function flagsFor(fields: readonly string[]): string {
  return fields.map((field) => `--${field} NAME`).join(" ");
}
