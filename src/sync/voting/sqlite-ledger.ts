import type { Clock } from "../../clock.js";
import type { RecordId, Workspace } from "../../names.js";
import { saveSetting, setting } from "../../store/settings.js";
import type { Store } from "../../store/store.js";
import type { Place, PlacedVote } from "./ballots.js";
import type { Book, Ledger } from "./ledger.js";
import { NO_VOTE, shifted } from "./vote.js";

export class SqliteLedger implements Ledger {
  constructor(
    private readonly store: Store,
    private readonly clock: Clock,
    private readonly isClosed: Book["isClosed"],
  ) {}

  change<Result>(_: readonly Place[], work: (book: Book) => Result): Promise<Result> {
    const { store, clock, isClosed } = this;
    return store.writeGrouped(() =>
      work({
        nowMs: clock.now(),
        state: () => setting(store, "voter"),
        setState: (state) => saveSetting(store, "voter", state),
        get(workspace, task) {
          const query = "SELECT vote FROM votes WHERE workspace = ? AND task = ?";
          const row = store.values<[string]>(query).get(workspace, task);
          return row ? JSON.parse(row[0]) : NO_VOTE;
        },
        set: (workspace, task, vote) =>
          store.sql("INSERT OR REPLACE INTO votes VALUES (?, ?, ?)").run(workspace, task, JSON.stringify(vote)),
        isClosed,
      }),
    );
  }

  async page(after: Place | undefined, limit: number): Promise<PlacedVote[]> {
    const nowMs = this.clock.now();
    return this.store
      .values<[Workspace, RecordId, string]>(
        `SELECT workspace, task, vote FROM votes WHERE (workspace, task) > (?, ?)
         AND workspace NOT IN (SELECT workspace FROM logs WHERE local = 1) ORDER BY workspace, task LIMIT ?`,
      )
      .all(after?.workspace ?? "", after?.task ?? "", limit)
      .map(([workspace, task, vote]) => ({ workspace, task, vote: shifted(JSON.parse(vote), -nowMs) }));
  }
}
