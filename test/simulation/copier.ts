// A folder on each machine, and a program that copies changes between them as badly as any does.
import { FleetmemError } from "../../src/errors.js";
import type { VaultKey } from "../../src/sync/vaults/key.js";
import { openSegment } from "../../src/sync/vaults/segment.js";
import type { FileStore } from "../../src/sync/vaults/stores/file-store.js";
import type { Machine } from "./machine.js";
import type { World } from "./world.js";

export const GRACE_MS = 5000;

export interface File {
  bytes: Buffer;
  /** When it came into this folder. */
  since: number;
}

export type Folder = Map<string, File>;

export class Copier {
  readonly folders = new Map<Machine, Folder>();
  /** What each machine's folder refuses for now. */
  readonly troubles = new Map<Machine, "unmounted" | "full">();
  /** Every segment that a node has written, with its frames. */
  readonly written = new Map<string, { bytes: Buffer; frames: string[]; at: number }>();
  /** The segments of which some node has deleted the last file that it had. */
  readonly deleted = new Set<string>();
  /** A fault has destroyed files, so only nodes may still have what they held. */
  hasDestroyed = false;
  hasClockJumped = false;
  isHealed = false;
  changes = 0;
  key: VaultKey | undefined;

  constructor(
    private readonly world: World,
    /** The home of all machines. It has only the vault's key. */
    readonly dir: string,
  ) {}

  folderOf(machine: Machine) {
    const [first] = this.folders.values();
    if (!this.folders.has(machine)) this.folders.set(machine, this.isHealed && first ? first : new Map(first));
    return this.folders.get(machine);
  }

  /** Undefined for a file that is not whole. */
  open(name: string, { bytes }: Pick<File, "bytes">) {
    const segment = openSegment(this.key, this.key.segmentIdIn(name), bytes);
    return typeof segment === "object" ? segment : undefined;
  }

  isWhole(name: string, { bytes }: File) {
    return this.written.get(this.key.segmentIdIn(name))?.bytes.length === bytes.length;
  }

  put(folder: Folder, name: string, bytes: Buffer) {
    if (folder.get(name)?.bytes !== bytes) folder.set(name, { bytes, since: this.world.trueMs() });
  }

  /** From now on all machines have one folder, with every file that any had or that was on its way. */
  heal() {
    const all: Folder = new Map();
    for (const [id, { bytes }] of this.hasDestroyed ? [] : this.written)
      if (!this.deleted.has(id)) this.put(all, `${id}.fmv`, bytes);
    for (const folder of this.folders.values())
      for (const [name, file] of folder)
        if (!all.has(name) || this.isWhole(name, file)) this.put(all, name, file.bytes);
    for (const machine of this.folders.keys()) this.folders.set(machine, all);
    this.troubles.clear();
    this.isHealed = true;
    return all;
  }

  storeOf(machine: Machine, isRunning: () => boolean): FileStore {
    const { timeline, chance } = this.world;
    const io = async <Result>(work: (folder: Folder) => Result) => {
      const pause = () =>
        new Promise<void>((resolve) => timeline.after(chance.below(8), () => isRunning() && resolve()));
      await pause();
      if (this.troubles.get(machine) === "unmounted")
        throw new FleetmemError("peer_unreachable", "Not mounted.", "Wait.");
      const result = work(this.folderOf(machine));
      await pause();
      return result;
    };
    const describe = ([name, { bytes, since }]: [string, File]) => ({
      name,
      size: bytes.length,
      version: `${bytes.length}/${since}`,
    });
    return {
      prepare: async () => {},
      list: (isWanted) => io((folder) => ({ files: [...folder].filter(([name]) => isWanted(name)).map(describe) })),
      read: (name) => io((folder) => folder.get(name)?.bytes),
      write: (name, bytes) => io((folder) => this.write(machine, folder, name, bytes)),
      remove: (name) => io((folder) => this.remove(machine, folder, name)),
    };
  }

  noteWritten(name: string, bytes: Buffer, at = this.world.trueMs()) {
    const frames = this.open(name, { bytes }).entries.map(({ frame }) => frame.id);
    const known = new Set([...this.written.values()].flatMap((segment) => segment.frames));
    this.written.set(this.key.segmentIdIn(name), { bytes, frames, at });
    return frames.some((frame) => known.has(frame));
  }

  private write(machine: Machine, folder: Folder, name: string, bytes: Buffer) {
    const { world } = this;
    if (this.troubles.get(machine) === "full") throw new FleetmemError("storage_failed", "The disk is full.", "Wait.");
    this.changes++;
    this.put(folder, name, bytes);
    if (!this.key) return;
    world.note(
      this.noteWritten(name, bytes) ? "segment written again" : "segment written",
      `${machine.name} ${name.slice(0, 8)}`,
    );
    this.spread(folder, (other) => {
      const half = bytes.subarray(0, world.chance.below(bytes.length));
      const way = world.chance.weighted({ whole: 12, halfFirst: 2, twice: 1, renamed: 1, halfLeft: 1 });
      if (way !== "whole") world.note(`file copied ${way}`);
      const copy = name.replace(".fmv", " (conflicted copy).fmv");
      if (way === "twice" || way === "renamed") this.put(other, copy, bytes);
      if (way === "halfLeft") this.put(other, `.${name}.tmp`, half);
      if (way !== "renamed") this.put(other, name, way === "halfFirst" ? half : bytes);
      if (way === "halfFirst") this.later(() => other.has(name) && this.put(other, name, bytes));
    });
  }

  private remove(machine: Machine, folder: Folder, name: string) {
    const { world } = this;
    const file = folder.get(name);
    if (!file) return;
    this.changes++;
    folder.delete(name);
    this.spread(folder, (other) => other.delete(name));
    const id = this.key.segmentIdIn(name);
    world.note(
      this.isWhole(name, file) ? "file deleted" : "broken file deleted",
      `${machine.name} ${name.slice(0, 8)}`,
    );
    if (name === `${id}.fmv` || (this.isWhole(name, file) && !this.hasWhole(folder, id))) this.deleted.add(id);
    if (this.hasDestroyed) return;
    const standing = [...this.written]
      .filter(([other]) => !this.deleted.has(other))
      .flatMap(([, { frames }]) => frames);
    const { frames } = this.written.get(id);
    if (frames.some((frame) => !standing.includes(frame)))
      world.violate(`the nodes have deleted every copy of a frame of ${id}`);
    const isTooNew = (frame: string) =>
      ![...this.written].some(
        ([other, segment]) => other !== id && segment.frames.includes(frame) && world.trueMs() - segment.at >= GRACE_MS,
      );
    if (this.deleted.has(id) && !this.hasClockJumped && frames.some(isTooNew))
      world.violate(`${machine.name} deleted ${id} before its replacement had had time to travel`);
  }

  private hasWhole(folder: Folder, id: string) {
    return [...folder].some(([name, file]) => name.includes(id) && this.isWhole(name, file));
  }

  /** Mostly within the grace period, in any order. */
  private later(task: () => void) {
    const { chance, timeline } = this.world;
    timeline.after(chance.below(chance.pick([50, 500, GRACE_MS, 3 * GRACE_MS])), () => this.isHealed || task());
  }

  private spread(from: Folder, change: (folder: Folder) => void) {
    for (const machine of this.world.machines) {
      const folder = this.folderOf(machine);
      if (folder !== from) this.later(() => change(folder));
    }
  }
}
