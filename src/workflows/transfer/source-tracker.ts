// The caller's side of following a source: which files are unchanged or gone, and which memories each brought.
import { hash } from "node:crypto";
import { existsSync } from "node:fs";
import { hostname } from "node:os";
import type * as z from "zod";
import { FleetmemError } from "../../errors.js";
import { LIMITS } from "../../limits.js";
import { OWN_SOFTWARE } from "../../release.js";
import type { SourceFile } from "./formats/source.js";
import { isWithin } from "./sources/files.js";
import type { importSettle, importSource } from "./sources/operations.js";
import { addTo, includes, type Ranges, union } from "./sources/ranges.js";

type Answer<Operation extends { output(): z.ZodType }> = Promise<z.infer<ReturnType<Operation["output"]>>>;

export interface SourceCalls {
  source(input: object): Answer<typeof importSource>;
  settle(input: object): Answer<typeof importSettle>;
}

type Known = Awaited<ReturnType<SourceCalls["source"]>>["files"][number];

export interface TrackedFile {
  path: string;
  digest: string | undefined;
  records: number;
  said: Ranges;
  leftovers: Ranges;
  isPartial: boolean;
}

export class SourceTracker {
  readonly machine = hostname();
  private readonly files: TrackedFile[] = [];
  private readonly listed = new Set<string>();
  private overruled: Map<number, { path: string; ref: number }[]> | undefined;

  private constructor(
    private readonly calls: SourceCalls,
    private readonly root: string | undefined,
    private readonly known: ReadonlyMap<string, Known>,
    /** All that decides what a file's bytes become. Undefined unless it is a sync. */
    private readonly reading: string | undefined,
  ) {}

  /** Undefined for the node of a release that follows no sources. */
  static async open(
    calls: SourceCalls,
    root: string | undefined,
    sync: boolean,
    options: object,
  ): Promise<SourceTracker | undefined> {
    try {
      const { files } = await calls.source({ source: root, machine: hostname(), sync });
      const reading = sync ? JSON.stringify([OWN_SOFTWARE.release, options]) : undefined;
      return new SourceTracker(calls, root, new Map(files.map((file) => [file.path, file])), reading);
    } catch (error) {
      if (sync || !(error instanceof FleetmemError && error.code === "not_found")) throw error;
      return undefined;
    }
  }

  isNew(path: string): boolean {
    return !this.known.has(path);
  }

  /** How many records an unchanged file has. Otherwise its bytes, if it was read, and where to note what it brings. */
  begin(file: SourceFile): number | { tracked: TrackedFile | undefined; whole: Buffer | undefined } {
    const { path } = file;
    const whole = file.whole();
    if (path === undefined) return { tracked: undefined, whole };
    this.listed.add(path);
    const digest = whole && this.reading && hash("sha256", this.reading + hash("sha256", whole)).slice(0, 32);
    const before = this.known.get(path);
    if (digest && before?.digest === digest && isWithin(this.root ?? "", before.source)) return before.records;
    const tracked = { path, digest, records: 0, said: [], leftovers: [], isPartial: false };
    this.files.push(tracked);
    return { tracked, whole };
  }

  /** Call it before a file is read. A sync that reads none does not pay for it. */
  async learnOverruled(): Promise<void> {
    if (this.overruled || this.known.size === 0) return;
    const { overruled = [] } = await this.calls.source({ source: this.root, machine: this.machine, overruled: true });
    this.overruled = new Map();
    for (const one of overruled) {
      const alike = this.overruled.get(one.likeness) ?? [];
      alike.push(one);
      this.overruled.set(one.likeness, alike);
    }
  }

  /** What someone has revised or forgotten of this file, or of one that has gone, and it has not said yet. */
  alike(file: TrackedFile, likeness: number): number[] | undefined {
    return this.overruled
      ?.get(likeness)
      ?.slice(0, LIMITS.importRivals)
      .flatMap(({ path, ref }) => (path === file.path || !existsSync(path) ? ref : []))
      .filter((ref) => !includes(union(file.said), ref));
  }

  static note(file: TrackedFile, ref: number | undefined, isLeftover: boolean | undefined): void {
    if (!isLeftover) file.records++;
    if (ref) addTo(isLeftover ? file.leftovers : file.said, ref);
  }

  partialPaths(): string[] {
    return this.files.flatMap(({ path, isPartial }) => (isPartial && !this.isNew(path) ? path : []));
  }

  async settle(options: {
    sync: boolean;
    force: boolean;
    dryRun: boolean;
  }): Promise<{ stale: number; retired: number }> {
    const { root, machine } = this;
    if (root === undefined) return { stale: 0, retired: 0 };
    // A file that was imported by itself, or with a folder further in, is not this source's.
    const gone = [...this.known.values()].filter(
      ({ path, source }) => !this.listed.has(path) && isWithin(root, source) && !existsSync(path),
    );
    const read = options.force ? this.files.map((file) => ({ ...file, isPartial: false })) : this.files;
    const files = [...read, ...gone.map(({ path }) => ({ path, records: 0, said: [] }))];
    if (files.length === 0) return { stale: 0, retired: 0 };
    const input = { source: root, machine, files, sync: options.sync, dryRun: options.dryRun };
    const first = await this.calls.settle(input);
    const ignored = first.holders.filter((path) => !existsSync(path));
    if (ignored.length === 0) return first;
    const second = await this.calls.settle({ ...input, ignored });
    return { stale: second.stale, retired: second.retired + (options.dryRun ? 0 : first.retired) };
  }
}
