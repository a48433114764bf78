import { DECISION } from "../../src/features/decisions/kinds.js";
import type { Profile } from "../../src/features/maintenance/profile.js";
import { NodeKey } from "../../src/log/keys.js";
import type { FrameLog } from "../../src/log/port.js";
import { Node } from "../../src/node.js";
import { PeerServer } from "../../src/sync/server/peer-server.js";
import type { World } from "./world.js";

export const EPOCH_MS = Date.UTC(2026, 0, 1);

export class Crashed extends Error {}

/** A real node on an in-memory database, with a clock of its own. Its disk is that database's image. */
export class Machine {
  node: Node | undefined;
  server: PeerServer | undefined;
  skewMs = 0;
  backup: Buffer | undefined;
  /** As its key was exported, when the fleet was founded. */
  profile: Profile | undefined;
  /** Its revocation was asked for, and was answered. */
  isRevoked = false;
  isShutOut = false;
  /** Its grant covers only the workspace "lab". */
  isNarrow = false;
  /** It runs a release from before decisions, and so cannot read a write-back. */
  isOld = false;
  /** Its link carries about as much as 20 KB/s would at the real limits. */
  isSlow = false;
  /** Crashes just before this many more of its commits and timers have run. */
  fuse = Infinity;
  private disk: Buffer | ":memory:";
  private onCrash = new Set<() => void>();

  constructor(
    private readonly world: World,
    readonly name: string,
    readonly hasWorker: boolean,
    readonly key = NodeKey.fromSeed(world.chance.bytes(32)),
    disk: Buffer | ":memory:" = ":memory:",
    readonly address = `http://${name}`,
  ) {
    this.disk = disk;
  }

  boot(image = this.disk) {
    const { timeline, chance, network } = this.world;
    let node: Node | undefined;
    const isRunning = () => this.node === node;
    const clock = {
      now: () => EPOCH_MS + this.world.jumpMs + this.skewMs + timeline.nowMs,
      after: (delayMs: number, task: () => void) =>
        timeline.after(delayMs || chance.below(3), () => {
          if (!isRunning()) return;
          if (delayMs === 0 && this.fuse-- <= 0) this.world.crash(this, "crash just before a commit");
          else task();
        }),
    };
    const environment = {
      clock,
      random: chance.bytes,
      transport: network.transportOf(this, isRunning),
      openFiles: async () => this.world.copier.storeOf(this, isRunning),
      machine: { host: this.name, pid: 1, isRunning: () => false },
      onError: (error: unknown) =>
        isRunning() && this.world.violate(`background work on ${this.name} failed: ${error}`),
    };
    // better-sqlite3 opens an image in memory when it is given one in place of a file name.
    node = new Node({ databaseFile: image, dir: this.world.copier?.dir }, this.key, environment);
    this.node = node;
    this.withholdBodies(node.parts.log);
    if (this.isOld) this.forgetDecisions(node);
    this.server = new PeerServer(node.host());
    this.fuse = Infinity;
    // Its messages would shift every other history, and with them the rare seeds that catch planted bugs.
    if (!this.world.claims) node.voterJob.tick = () => {};
    if (this.hasWorker) node.startWorker();
  }

  /** Folding is synchronous, so no other node sees the kind missing. */
  private forgetDecisions(node: Node) {
    const { projector } = node.parts;
    const fold = projector.fold.bind(projector);
    const definition = globalThis.knownKinds.get(DECISION);
    projector.fold = (...frames) => {
      globalThis.knownKinds.delete(DECISION);
      try {
        fold(...frames);
      } finally {
        globalThis.knownKinds.set(DECISION, definition);
      }
    };
    // It would find that the code can read them after all.
    node.upkeep.dueRebuild = () => undefined;
  }

  /** In some histories a node now and then passes on a frame without its bodies. */
  private withholdBodies(log: FrameLog) {
    const { world } = this;
    const parcels = log.parcels.bind(log);
    log.parcels = async (workspace, ...rest) => {
      const found = await parcels(workspace, ...rest);
      if (!world.withholdsBodies || workspace.startsWith("~") || !world.chance.happens(0.15)) return found;
      world.model.isBodyWithheld = true;
      return found.map(({ frame, bodies }) => ({ frame, bodies: bodies.map(() => null) }));
    };
  }

  image() {
    return this.node?.parts.store.db.serialize() ?? this.disk;
  }

  /** Stops dead: what was committed stays, and nothing else runs. */
  halt() {
    if (!this.node) return;
    this.disk = this.image();
    this.node.parts.store.db.close();
    this.node = undefined;
    this.server = undefined;
    for (const tell of this.onCrash) tell();
    this.onCrash.clear();
  }

  /** Rejects with Crashed if the machine is down, or goes down before it has answered. */
  call(name: string, input: object = {}, caller: object = {}) {
    return new Promise((resolve, reject) => {
      const tell = () => reject(new Crashed());
      if (!this.node) return tell();
      this.onCrash.add(tell);
      const identity = {
        agent: "agent",
        workspace: this.isNarrow ? "lab" : "ops",
        session: "run",
        subject: "subject",
        ...caller,
      };
      this.node
        .call(name, input, identity)
        .then(resolve, reject)
        .finally(() => this.onCrash.delete(tell));
    });
  }

  sees(workspace: string) {
    return !this.isNarrow || workspace === "lab";
  }

  holds(frameId: string) {
    return this.node?.parts.store.sql("SELECT 1 FROM frames WHERE id = unhex(?)").get(frameId) !== undefined;
  }
}
