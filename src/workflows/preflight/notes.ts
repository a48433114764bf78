import { closeSync, constants, fstatSync, openSync, readdirSync, readFileSync, readSync, realpathSync } from "node:fs";
import { join, sep } from "node:path";
import { setImmediate } from "node:timers/promises";
import { isoTime } from "../../clock.js";
import { systemCodeOf } from "../../errors.js";
import { LIMITS } from "../../limits.js";
import { firstMarkers, KEYWORD } from "./markers.js";
import { type Marker, newestFirst } from "./report.js";

export interface Notes {
  markers: Marker[];
  /** How many markers there are, listed or not. */
  count: number;
  warnings: string[];
}

/** As for git, a file is binary if it has a zero byte this early. */
const SNIFF_BYTES = 8000;
const FIRST_READ_BYTES = 64 * 1024;
/** Between turns, git is stopped once it has listed enough, and a server answers other calls. */
const FILES_PER_TURN = 200;

// A file name is any bytes. Names are held one byte to a character, so that each can be opened again exactly.
const bytesOf = (text: string): string => Buffer.from(text).toString("latin1");
const onDisk = (path: string): Buffer | string => (/[\x80-\xff]/.test(path) ? Buffer.from(path, "latin1") : path);

/** One pass over the files under some folders. It follows no link, and leaves out hidden files and packages. */
class NoteScan {
  markers: Marker[] = [];
  count = 0;
  skipped = 0;
  isCutShort = false;
  private files = 0;
  private bytes = 0;
  private readonly buffer = Buffer.allocUnsafeSlow(FIRST_READ_BYTES);

  constructor(
    private readonly root: string,
    private readonly limit: number,
  ) {}

  async walk(folder: string): Promise<void> {
    const entries = this.attempt(() =>
      readdirSync(onDisk(`${this.root}/${folder}`), { withFileTypes: true, encoding: "latin1" }),
    );
    // Notes are often named by date, so the latest are read before any limit is met.
    for (const entry of entries?.reverse() ?? []) {
      this.isCutShort ||= ++this.files > LIMITS.preflightFiles || this.bytes > LIMITS.preflightBytes;
      if (this.isCutShort) return;
      if (this.files % FILES_PER_TURN === 0) await setImmediate();
      if (entry.name.startsWith(".") || entry.name === "node_modules") continue;
      const path = folder === "." ? entry.name : `${folder}/${entry.name}`;
      if (entry.isDirectory()) await this.walk(path);
      else if (entry.isFile()) this.attempt(() => this.read(path));
    }
  }

  keepNewest(): Marker[] {
    this.markers = this.markers.sort(newestFirst).slice(0, this.limit);
    return this.markers;
  }

  /** The file's text if it may hold a marker. Most notes take one read, and are never decoded. */
  private candidate(file: number): string | undefined {
    const { buffer } = this;
    const size = readSync(file, buffer, 0, buffer.length, 0);
    const isWhole = size < buffer.length;
    this.bytes += size;
    if (isWhole && !KEYWORD.test(buffer.toString("latin1", 0, size))) return undefined;
    if (buffer.subarray(0, Math.min(size, SNIFF_BYTES)).includes(0)) return undefined;
    if (!isWhole && fstatSync(file).size > LIMITS.preflightFileBytes) {
      this.skipped++;
      return undefined;
    }
    const bytes = isWhole ? buffer.subarray(0, size) : readFileSync(file);
    this.bytes += bytes.length - size;
    return new TextDecoder().decode(bytes);
  }

  private read(path: string): void {
    const file = openSync(onDisk(`${this.root}/${path}`), constants.O_RDONLY | constants.O_NONBLOCK);
    try {
      const text = this.candidate(file);
      if (text === undefined) return;
      const { lines, count } = firstMarkers(text, this.limit);
      if (count === 0) return;
      const about = { source: onDisk(path).toString(), kind: "file", at: isoTime(fstatSync(file).mtimeMs) } as const;
      this.count += count;
      if (this.markers.push(...lines.map((line) => ({ ...about, ...line }))) > 4 * this.limit) this.keepNewest();
    } finally {
      closeSync(file);
    }
  }

  /** A file may vanish or be locked while others work in the repository. */
  private attempt<T>(work: () => T): T | undefined {
    try {
      return work();
    } catch (error) {
      if (systemCodeOf(error) === "") throw error;
      if (!["ENOENT", "ENOTDIR"].includes(systemCodeOf(error))) this.skipped++;
      return undefined;
    }
  }
}

function isInside(root: string, folder: string): boolean {
  try {
    return `${realpathSync.native(join(root, folder))}${sep}`.startsWith(join(realpathSync.native(root), sep));
  } catch {
    return false;
  }
}

/** The markers in the files under `folders`, from the files changed last. */
export async function scanNotes(root: string, folders: readonly string[], limit: number): Promise<Notes> {
  const scan = new NoteScan(bytesOf(root), limit);
  const outermost = folders.filter(
    (folder) => !folders.some((other) => other !== folder && (other === "." || folder.startsWith(`${other}/`))),
  );
  for (const folder of outermost) if (isInside(root, folder)) await scan.walk(bytesOf(folder));
  const { skipped, isCutShort, count } = scan;
  const tooLarge = `over ${LIMITS.preflightFileBytes / 2 ** 20} MiB or unreadable`;
  const warnings = [
    ...(skipped > 0 ? [`${skipped} ${skipped === 1 ? "file is" : "files are"} ${tooLarge}.`] : []),
    ...(isCutShort ? ["The folders hold too much to scan; narrow preflight.folders."] : []),
  ];
  return { markers: scan.keepNewest(), count, warnings };
}
