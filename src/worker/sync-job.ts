import type { Cancel } from "../clock.js";
import { LIMITS } from "../limits.js";
import type { Replication } from "../sync/client/replication.js";
import { Follower, type FollowerParts } from "./follower.js";
import { Rota, type Rotas } from "./rota.js";
import type { Job } from "./worker.js";

/** Keeps one follower for each link, whichever process added or removed it. */
export class SyncJob implements Job {
  private readonly followers = new Map<string, Follower>();
  private readonly rotas: Rotas;
  private stopWatching: Cancel | undefined;

  constructor(
    private readonly parts: FollowerParts,
    private readonly replication: Replication,
  ) {
    const rota = (): Rota => new Rota(parts.clock, () => this.followers.size);
    this.rotas = { pushes: rota(), repairs: rota() };
  }

  tick(): void {
    const addresses = this.parts.links.all().map((link) => link.address);
    for (const [address, follower] of this.followers) {
      if (addresses.includes(address)) continue;
      follower.stop();
      this.followers.delete(address);
    }
    for (const address of addresses.filter((added) => !this.followers.has(added))) {
      this.followers.set(address, new Follower(this.parts, this.replication.session(address), this.rotas));
    }
    if (addresses.length === 0) return;
    this.stopWatching ??= this.parts.log.watch((workspace) => {
      const lead = this.followers.size >= LIMITS.linksForLead ? this.replication.lead() : undefined;
      if (lead) this.rotas.repairs.hold();
      for (const follower of this.followers.values()) follower.notice(workspace, lead);
    });
  }

  stop(): void {
    this.stopWatching?.();
    this.stopWatching = undefined;
    for (const follower of this.followers.values()) follower.stop();
    this.followers.clear();
  }
}
