import type { Identity } from "../../call/call.js";
import { type ErrorCode, FleetmemError } from "../../errors.js";
import { LIMITS } from "../../limits.js";
import { ContentKeys, essenceOf } from "./content-keys.js";
import {
  type Draft,
  type Entry,
  type Fields,
  IDENTITY_FIELDS,
  IMPORT_FORMATS,
  isSkip,
  nestingFault,
  type Skip,
} from "./formats/entry.js";
import { type ReadOptions, readEntries } from "./formats/read.js";
import { filesOf, type Source, type SourceFile, type SourceFiles } from "./formats/source.js";
import type { BatchResult } from "./import-batch.js";

export interface ImportOptions extends ReadOptions {
  /** What the caller will supply to records that lack their own. */
  identity: Identity;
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
  /** The first of them, where there are very many. */
  skipped: Skip[];
  skippedTotal: number;
  warnings: string[];
  /** Where the records went. */
  workspaces: string[];
}

/** Calls the `import` operation, of this node or of a remote one. With `local`, it does not wait for peers. */
export type SendBatch = (records: Fields[], local: boolean) => Promise<BatchResult>;

/** Reads a file, folder or stream on the caller's side and sends its records in batches. No path leaves the caller. */
export async function importFrom(source: Source, options: ImportOptions, send: SendBatch): Promise<ImportResult> {
  refuseUnknown("format", options.format, IMPORT_FORMATS);
  refuseUnknown("date order", options.dateOrder, ["dmy", "mdy"]);
  const run = new ImportRun(await filesOf(source, options.format), options, send);
  try {
    return await run.finish();
  } finally {
    run.close();
  }
}

class ImportRun {
  private readonly keys = new ContentKeys();
  private readonly warnings = new Set<string>();
  private readonly workspaces = new Set<string>();
  private readonly lacking = new Set<string>();
  private readonly skipped: Skip[] = [];
  private readonly skipCodes = new Set<ErrorCode>();
  private readonly counts = { imported: 0, unchanged: 0, skippedTotal: 0 };
  private readonly progress: ImportProgress;
  private readonly names: Set<string | undefined>;
  /** Skips wait here too, so that they are reported in the order of the file. */
  private batch: ({ line: number; file?: string | undefined } & ({ record: Fields } | { reason: string }))[] = [];
  private batchBytes = 0;
  private unconfirmed: FleetmemError | undefined;

  constructor(
    private readonly source: SourceFiles,
    private readonly options: ImportOptions,
    private readonly send: SendBatch,
  ) {
    const totalBytes = source.files.reduce((sum, file) => sum + (file.size ?? Number.NaN), 0);
    this.progress = { records: 0, bytes: 0, totalBytes: Number.isNaN(totalBytes) ? undefined : totalBytes };
    this.names = new Set(source.files.map((file) => file.name));
  }

  async finish(): Promise<ImportResult> {
    for (const file of this.source.files) {
      const name = this.source.isFolder ? file.name : undefined;
      for await (const entry of this.entriesOf(file)) {
        const held = isSkip(entry) ? entry : this.completed(entry);
        const bytes = "record" in held ? Buffer.byteLength(JSON.stringify(held.record)) : 0;
        const isFull =
          this.batch.length >= LIMITS.importBatchRecords || this.batchBytes + bytes > LIMITS.importBatchBytes;
        if (isFull) await this.flush();
        this.batch.push(name === undefined ? held : { file: name, ...held });
        this.batchBytes += bytes;
      }
    }
    await this.flush();
    if (this.counts.imported + this.counts.unchanged === 0) throw this.nothingUsable();
    if (this.source.others > 0) this.warn(`${this.source.others} file(s) of other kinds in the folder were not read.`);
    const result = {
      ...this.counts,
      skipped: this.skipped,
      warnings: [...this.warnings],
      workspaces: [...this.workspaces],
    };
    if (!this.unconfirmed) return result;
    const { code, message, hint, details } = this.unconfirmed;
    throw new FleetmemError(code, message, hint, { ...details, ...result });
  }

  close(): void {
    this.keys.close();
  }

  private warn(message: string): void {
    if (this.warnings.size < LIMITS.importSkipsListed) this.warnings.add(message);
  }

  private entriesOf(file: SourceFile): AsyncIterable<Entry> {
    const place = { name: file.name, hasFile: (name: string): boolean => this.names.has(name) };
    const format = this.options.format ?? (this.source.isFolder ? "markdown" : undefined);
    const entries = readEntries(this.counted(file.bytes()), place, { ...this.options, format }, (message) =>
      this.warn(message),
    );
    return this.source.isFolder ? withFailureAsSkip(entries) : entries;
  }

  private async *counted(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
    for await (const chunk of chunks) {
      this.progress.bytes += chunk.length;
      yield chunk;
    }
  }

  /** Gives a draft its key, from what the file states, and then what the file suggests of its identity. */
  private completed({ line, fields, suggested, essence }: Draft): { line: number; record: Fields } | Skip {
    const reason = nestingFault(fields);
    if (reason) return { line, reason };
    const isMemory = (fields.kind ?? "memory") === "memory";
    if (isMemory && fields.id === undefined) fields.key ??= this.keys.next(essence ?? essenceOf(fields));

    for (const field of IDENTITY_FIELDS) {
      if (suggested?.[field] && !this.options.identity[field]) fields[field] ??= suggested[field];
    }
    return { line, record: fields };
  }

  private async flush(): Promise<void> {
    const batch = this.batch;
    this.batch = [];
    this.batchBytes = 0;
    const records = batch.flatMap((held) => ("record" in held ? [held.record] : []));
    const result = records.length > 0 ? await this.sendBatch(records) : undefined;
    this.counts.imported += result?.imported ?? 0;
    this.counts.unchanged += result?.unchanged ?? 0;
    for (const notice of result?.notice?.split("\n") ?? []) this.warn(notice);
    for (const workspace of result?.workspaces ?? []) this.workspaces.add(workspace);
    for (const field of result?.skipped.flatMap((skip) => skip.missing ?? []) ?? []) this.lacking.add(field);

    const refused = new Map(result?.skipped.map((skip) => [records[skip.line - 1], skip]));
    for (const held of batch) {
      const skip = "record" in held ? refused.get(held.record) : { code: "invalid_input" as const, ...held };
      if (!skip) continue;
      this.skipCodes.add(skip.code);
      if (++this.counts.skippedTotal > LIMITS.importSkipsListed) continue;
      this.skipped.push({ ...(held.file && { file: held.file }), line: held.line, reason: skip.reason });
    }
    this.progress.records += batch.length;
    this.options.onProgress?.(this.progress);
  }

  /** Without a quorum the import goes on, and fails at its end. Any other failure of the node stops it. */
  private async sendBatch(records: Fields[]): Promise<BatchResult> {
    try {
      return await this.send(records, this.unconfirmed !== undefined);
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
