import type { RecordId, Workspace } from "../../names.js";
import type { VoterState } from "../../store/settings.js";
import type { Place, PlacedVote, Vote } from "./ballots.js";

/** A voter's storage inside one transaction, with its own clock. */
export interface Book {
  nowMs: number;
  state(): VoterState;
  setState(state: VoterState): void;
  get(workspace: Workspace, task: RecordId): Vote;
  set(workspace: Workspace, task: RecordId, vote: Vote): void;
  /** Whether the node's own log has the task's end. */
  isClosed(workspace: Workspace, task: RecordId): boolean;
}

/** What voting needs of storage. */
export interface Ledger {
  /** Runs `work` under a lock, and resolves once what it set is on disk. It reads no tasks but `places`. */
  change<Result>(places: readonly Place[], work: (book: Book) => Result): Promise<Result>;
  /** The votes of shared workspaces, in order, with the time that each lease has left. */
  page(after: Place | undefined, limit: number): Promise<PlacedVote[]>;
}
