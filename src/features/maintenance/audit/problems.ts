import { LIMITS } from "../../../limits.js";

export const CHECKS = ["storage", "log", "view", "receipt", "bundle", "removed", "vault"] as const;

export interface Problem {
  check: (typeof CHECKS)[number];
  workspace: string | null;
  message: string;
}

export interface Verdict {
  ok: boolean;
  /** The first ones found. */
  problems: Problem[];
  problemCount: number;
  /** What to run about them. */
  hint: string | null;
}

const REFILL = "Run `fleetmem reseed` to refill the node from its peers, or `fleetmem snapshot restore FILE`.";

/** The gravest first. */
const HINTS: Record<Problem["check"], string> = {
  bundle: "Do not rely on this file. Get a new one with `fleetmem audit --bundle FILE` on the node.",
  storage: REFILL,
  log: REFILL,
  removed: REFILL,
  view: "Run `fleetmem rebuild`.",
  vault: "Run `fleetmem reseed`, which reads the vault again and writes what it has lost.",
  receipt: "Receipts exist only on this node. Treat the reads that they stand for as unproven.",
};

/** Counts every problem and keeps the first, so that a wholly damaged file gives a short report. */
export class Problems {
  private readonly listed: Problem[] = [];
  private readonly checks = new Set<Problem["check"]>();
  count = 0;

  add(check: Problem["check"], workspace: string | null, message: string): void {
    if (this.count++ < LIMITS.problemsListed) this.listed.push({ check, workspace, message });
    this.checks.add(check);
  }

  verdict(): Verdict {
    const [, hint = null] = Object.entries(HINTS).find(([check]) => this.checks.has(check as Problem["check"])) ?? [];
    return { ok: this.count === 0, problems: this.listed, problemCount: this.count, hint };
  }
}
