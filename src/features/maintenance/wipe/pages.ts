// The parts of a SQLite file that hold no data. See https://www.sqlite.org/fileformat2.html, sections 1.3 to 1.7.
import { fdatasyncSync, openSync, readSync, writeSync } from "node:fs";
import type { Database } from "better-sqlite3";
import { LIMITS } from "../../../limits.js";

const FILE_HEADER_BYTES = 100;
/** By a b-tree page's first byte. */
const PAGE_HEADER_BYTES: Record<number, number | undefined> = { 2: 12, 5: 12, 10: 8, 13: 8 };
/** Other pages start with a page number. Below this one, its first byte cannot be taken for a b-tree's. */
const MOST_PAGES = 2 ** 25;

type Range = [start: number, end: number];

function requireSound(isSound: boolean, page: number): void {
  if (!isSound) throw new Error(`page ${page} is damaged`);
}

/** The gap between a b-tree page's cell pointers and its cells, and its free blocks. Nothing for any other page. */
function unusedIn(bytes: Buffer, page: number): Range[] {
  const header = page === 1 ? FILE_HEADER_BYTES : 0;
  const headerBytes = PAGE_HEADER_BYTES[bytes.readUInt8(header)];
  if (!headerBytes) return [];
  const pointers = header + headerBytes;
  const gap: Range = [pointers + 2 * bytes.readUInt16BE(header + 3), bytes.readUInt16BE(header + 5) || 65536];
  const ranges = [gap];
  let [, end] = gap;
  for (let block = bytes.readUInt16BE(header + 1); block > 0; block = bytes.readUInt16BE(block)) {
    requireSound(block >= end, page);
    end = block + Math.max(bytes.readUInt16BE(block + 2), 4);
    ranges.push([block + 4, end]);
  }
  requireSound(gap[0] <= gap[1] && end <= bytes.length, page);
  for (let pointer = pointers; pointer < gap[0]; pointer += 2) {
    const cell = bytes.readUInt16BE(pointer);
    requireSound(!ranges.some((range) => cell >= range[0] && cell < range[1]), page);
  }
  return ranges;
}

/**
 * Writes zeros over unused bytes, and never writes any other byte, so a crash at any point loses nothing. While a
 * method runs, the file must be one whole moment of the database, and no reader may be at an earlier one.
 */
export class Pages {
  /** Never closed: that would drop this process's SQLite locks on the file. */
  readonly descriptor: number;
  private readonly size: number;
  private readonly bytes: Buffer;
  private readonly zeros: Buffer;
  private unflushed = 0;

  constructor(file: string, size: number) {
    this.descriptor = openSync(file, "r+");
    this.size = size;
    this.bytes = Buffer.alloc(size);
    this.zeros = Buffer.alloc(size);
  }

  /** Any of these that is a b-tree page, and the pages that list the free ones. */
  wipe(pages: Iterable<number>): void {
    this.wipeFreeList();
    for (const page of pages) this.zero(page, unusedIn(this.read(page), page));
  }

  /** Every page. `moment` is a connection that sees what the file holds. */
  wipeAll(moment: Database): void {
    const query = "SELECT pageno, pagetype, unused FROM dbstat";
    const isUsed = new Uint8Array(this.count() + 1);
    for (const [page, type, unused] of moment.prepare<[], [number, string, number]>(query).raw().iterate()) {
      requireSound(isUsed[page] === 0 && type !== "corrupted", page);
      isUsed[page] = 1;
      if (type === "overflow" && unused === 0) continue;
      const bytes = this.read(page);
      this.zero(page, type === "overflow" ? [[this.size - unused, this.size]] : unusedIn(bytes, page));
      this.flushSometimes();
    }
    for (const page of this.wipeFreeList()) {
      requireSound(isUsed[page] === 0, page);
      this.read(page);
      this.zero(page, [[0, this.size]]);
      this.flushSometimes();
    }
  }

  flush(): void {
    if (this.unflushed > 0) fdatasyncSync(this.descriptor);
    this.unflushed = 0;
  }

  /** One large flush would keep the commits of other processes waiting for the disk. */
  private flushSometimes(): void {
    if (this.unflushed >= LIMITS.wipeFlushPages) this.flush();
  }

  /** Throws for a layout that fleetmem never makes: reserved bytes in each page, or the pointer maps of auto_vacuum. */
  private count(): number {
    const header = this.read(1);
    const count = header.readUInt32BE(28);
    if (header.readUInt8(20) > 0 || header.readUInt32BE(52) > 0 || count >= MOST_PAGES)
      throw new Error("the database has a layout that cannot be wiped in place");
    return count;
  }

  /** Wipes what follows the list in each trunk page, once the whole chain has proved sound. Returns the listed pages. */
  private wipeFreeList(): number[] {
    const count = this.count();
    const [first, free] = [this.bytes.readUInt32BE(32), this.bytes.readUInt32BE(36)];
    const trunks = new Map<number, Range>();
    const leaves: number[] = [];
    for (let trunk = first; trunk > 0; trunk = this.bytes.readUInt32BE(0)) {
      requireSound(trunk > 1 && trunk <= count && !trunks.has(trunk), trunk);
      const end = 8 + 4 * this.read(trunk).readUInt32BE(4);
      requireSound(end <= this.size, trunk);
      for (let at = 8; at < end; at += 4) leaves.push(this.bytes.readUInt32BE(at));
      trunks.set(trunk, [end, this.size]);
    }
    requireSound(trunks.size + leaves.length === free && !leaves.some((leaf) => trunks.has(leaf)), 1);
    for (const [trunk, rest] of trunks) {
      this.read(trunk);
      this.zero(trunk, [rest]);
    }
    return leaves;
  }

  private read(page: number): Buffer {
    requireSound(readSync(this.descriptor, this.bytes, 0, this.size, (page - 1) * this.size) === this.size, page);
    return this.bytes;
  }

  /** `page` is the one that was read last. */
  private zero(page: number, ranges: readonly Range[]): void {
    for (const [start, end] of ranges) {
      if (this.bytes.compare(this.zeros, start, end, start, end) === 0) continue;
      const written = writeSync(this.descriptor, this.zeros, start, end - start, (page - 1) * this.size + start);
      if (written < end - start) throw new Error(`page ${page} could not be written`);
      this.unflushed++;
    }
  }
}
