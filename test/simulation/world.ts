import { createHash } from "node:crypto";
import { Chance } from "./chance.js";
import { Claims } from "./claims-model.js";
import type { Copier } from "./copier.js";
import type { Machine } from "./machine.js";
import { Model } from "./model.js";
import { Network } from "./network.js";
import { Timeline } from "./timeline.js";

export const RETENTION_MS = 3_600_000;

/** One history's fleet, network and model. */
export class World {
  readonly chance;
  readonly timeline = new Timeline();
  readonly network;
  readonly model = new Model();
  /** Only in a history of tasks. */
  readonly claims: Claims | undefined;
  /** Only in a history of a vault. */
  copier: Copier | undefined;
  readonly machines: Machine[] = [];
  /** The nodes whose copies a quorum counts. */
  readonly members: Machine[] = [];
  /** The node that each edge or relay dials. */
  readonly upstream = new Map<Machine, Machine>();
  readonly violations: string[] = [];
  readonly paths: Record<string, number> = {};
  readonly trace: string[] = [];
  /** How far every clock has been moved on, to pass the retention window. */
  jumpMs = 0;
  withholdsBodies = false;
  private words = 0;

  constructor(seed: number, hasTasks = false) {
    this.claims = hasTasks ? new Claims(this) : undefined;
    this.chance = new Chance(seed);
    this.network = new Network(this.timeline, this.chance, (path) => this.note(path));
  }

  /** Counts a path that the history took. */
  note(path: string, detail = "") {
    this.paths[path] = (this.paths[path] ?? 0) + 1;
    this.log(`${path} ${detail}`);
  }

  /** What a clock that never jumped alone would show. */
  trueMs() {
    return this.timeline.nowMs + this.jumpMs;
  }

  setSkew(machine: Machine, skewMs: number) {
    if (skewMs !== machine.skewMs) this.claims?.excuse("clock", machine, skewMs > machine.skewMs);
    machine.skewMs = skewMs;
  }

  /** A word that no other text has. */
  newWord() {
    return `w${++this.words}x${this.chance.bytes(4).toString("hex")}`;
  }

  /** Gives a shared address to one of its clones, and ends the connections to the other. */
  moveAddress(to: Machine) {
    const from = this.network.addresses.get(to.address);
    this.network.addresses.set(to.address, to);
    if (from === to || !from.node) return;
    from.halt();
    from.boot();
  }

  log(line: string) {
    this.trace.push(`${String(this.timeline.nowMs).padStart(7)} ${line}`);
  }

  traceHash() {
    return createHash("sha256").update(this.trace.join("\n")).digest("hex").slice(0, 16);
  }

  violate(claim: string) {
    this.violations.push(claim);
    this.log(`VIOLATION ${claim}`);
  }

  crash(machine: Machine, path: string) {
    this.note(path, machine.name);
    machine.halt();
    this.timeline.after(20 + this.chance.below(1500), () => machine.node || machine.boot());
  }
}
