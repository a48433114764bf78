// What the fleet has promised, kept from its answers alone. It knows nothing of logs, cursors or folds.

export interface Promised {
  kind: string;
  workspace: string;
  /** A word that occurs in this write's text and nowhere else. */
  word?: string;
  /** The record's id, or a document's path. */
  id: string;
  /** The frame, where the answer names it. */
  version: string | undefined;
  /** How many copies the answer claimed, less one for each disk that may since have lost one. */
  copies: number;
  /** The machine that answered, for as long as its disk is known to have the write. */
  writer: object | undefined;
  /** The machines at which a fresh read must see it. */
  freshAt: readonly object[];
  /** By a quorum. */
  isConfirmed: boolean;
}

export class Model {
  readonly promised: Promised[] = [];
  /** Records that a forget or a purge was asked for, answered or not. */
  readonly doomed = new Set<string>();
  /** Words that were written in one call, and so must be all there or all absent. */
  readonly writeBacks: string[][] = [];
  readonly writeBackFrames: string[] = [];
  private readonly edits = new Map<string, string[]>();
  /** How many disks have been lost or replaced so far. */
  losses = 0;
  /** An old copy or a clone has come in unannounced, which the promise of fresh reads excludes. */
  isFreshnessVoid = false;

  /** A relay has passed on a frame without its text, which then stays unavailable until a peer has it. */
  isBodyWithheld = false;

  /** The words of every edit that was asked for, answered or not. */
  wordsOf(id: string) {
    if (!this.edits.has(id)) this.edits.set(id, []);
    return this.edits.get(id);
  }

  /** A machine's disk has gone back in time, or left the fleet. */
  lose(machine: object) {
    this.losses++;
    for (const write of this.promised) {
      if (write.writer === machine) write.writer = undefined;
      else if (write.writer && write.copies === 1) continue;
      write.copies--;
    }
  }

  /** The writes that some disk must still have. */
  surviving(...kinds: string[]) {
    return this.promised.filter((write) => write.copies > 0 && kinds.includes(write.kind));
  }
}
