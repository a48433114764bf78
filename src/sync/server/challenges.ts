import type { Clock, Random } from "../../clock.js";
import { LIMITS } from "../../limits.js";
import type { Fingerprint } from "../../names.js";
import { CHALLENGE_BYTES } from "../protocol/envelope.js";
import type { Challenges } from "./host.js";

/** For a node that is one process. A restart forgets them all, which costs each dialer one retry. */
export class MemoryChallenges implements Challenges {
  private readonly open = new Map<string, { peer: Fingerprint; issuedAt: number }>();

  constructor(
    private readonly clock: Clock,
    private readonly random: Random,
  ) {}

  async issue(peer: Fingerprint): Promise<string> {
    // A Map iterates oldest first.
    for (const [challenge, { issuedAt }] of this.open) {
      if (this.open.size < LIMITS.openChallenges && this.isFresh(issuedAt)) break;
      this.open.delete(challenge);
    }
    const challenge = this.random(CHALLENGE_BYTES).toString("hex");
    this.open.set(challenge, { peer, issuedAt: this.clock.now() });
    return challenge;
  }

  async spend(peer: Fingerprint, challenge: string): Promise<boolean> {
    const issued = this.open.get(challenge);
    return issued?.peer === peer && this.open.delete(challenge) && this.isFresh(issued.issuedAt);
  }

  private isFresh(issuedAt: number): boolean {
    return Math.abs(this.clock.now() - issuedAt) < LIMITS.challengeLifeMs;
  }
}
