import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, realpathSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { tempDir } from "../../support/nodes.js";

const SECTOR_BYTES = 512;

/** A whole number below `bound`, the same for the same words. */
export function pick(bound: number, ...words: unknown[]): number {
  return createHash("sha256").update(words.join(" ")).digest().readUInt32BE() % bound;
}

/** Each sector that was written but not synced may have reached the disk, and so may the new length. */
function torn(synced: Buffer, written: Buffer, seed: string): Buffer {
  const bytes = Buffer.alloc(pick(2, seed) ? synced.length : written.length);
  synced.copy(bytes);
  // From a tenth of the sectors to all of them, since only an unbroken run makes a whole WAL frame.
  const tenths = 1 + pick(10, seed, "share");
  for (let at = 0; at < Math.min(bytes.length, written.length); at += SECTOR_BYTES) {
    if (pick(10, seed, at) < tenths) written.copy(bytes, at, at, at + SECTOR_BYTES);
  }
  return bytes;
}

/** A folder that one process and its children run on under shim.c. */
export class Disk {
  readonly dir = realpathSync(tempDir());
  private readonly shadow = tempDir();

  /** The environment of that process. Without `at`, the power goes when it ends. */
  powered({ at, ignore }: { at?: number; ignore?: string } = {}) {
    if (!process.env.POWER_CUT_SHIM) throw new Error("Run these tests with .ci/lanes/power-cut.");
    return {
      LD_PRELOAD: process.env.POWER_CUT_SHIM,
      POWER_CUT_DISK: this.dir,
      POWER_CUT_SHADOW: this.shadow,
      POWER_CUT_AT: at?.toString(),
      POWER_CUT_IGNORE: ignore,
      // A sync through io_uring would pass the shim by.
      UV_USE_IO_URING: "0",
    };
  }

  /** A new folder with what was synced. With a seed, it also has some of what was not. */
  afterCut(seed?: number): string {
    const root = tempDir();
    // What was never synced is empty.
    const synced = (inode: unknown) =>
      existsSync(join(this.shadow, `${inode}`)) ? readFileSync(join(this.shadow, `${inode}`)) : Buffer.alloc(0);
    const inodeAt = (path: string) => statSync(join(this.dir, path), { bigint: true, throwIfNoEntry: false })?.ino;
    const restore = (folderInode: unknown, folder: string): void => {
      for (const [, inode, type, name] of `${synced(folderInode)}`.matchAll(/(\d+) ([df]) ([^\0]+)\0/g)) {
        const path = join(folder, name);
        if (type === "d") {
          mkdirSync(join(root, path), { mode: 0o700 });
          restore(inode, path);
          continue;
        }
        const tears = seed !== undefined && `${inodeAt(path)}` === inode;
        const bytes = tears
          ? torn(synced(inode), readFileSync(join(this.dir, path)), `${seed} ${name}`)
          : synced(inode);
        writeFileSync(join(root, path), bytes, { mode: 0o600 });
      }
    };
    restore(inodeAt(""), "");
    return root;
  }
}
