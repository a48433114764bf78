import type { RecordView, ViewEntry } from "../../records/view.js";
import type { Store } from "../../store/store.js";
import { firstMarkers, KEYWORD } from "./markers.js";

/** Which records hold markers, and how many, so that the preflight reads only those. It keeps no text. */
export class MarkerView implements RecordView {
  constructor(private readonly store: Store) {}

  add(entries: readonly ViewEntry[]): void {
    for (const { log, ref, text, isEpisode } of entries) {
      // To speak of a marker in a conversation is not to leave one.
      const count = !isEpisode && KEYWORD.test(text) ? firstMarkers(text, 0).count : 0;
      if (count > 0) this.store.sql("INSERT OR REPLACE INTO markers VALUES (?, ?, ?)").run(log, ref, count);
    }
  }

  remove({ log, ref, text }: ViewEntry): void {
    if (KEYWORD.test(text)) this.reset({ log, ref });
  }

  /** A preflight during a rebuild must still find every marker, so only rows that `reset` will not reach go here. */
  clear(): void {
    const kept = `SELECT 1 FROM records r WHERE r.ref = markers.ref AND r.log = markers.log`;
    this.store.sql(`DELETE FROM markers WHERE NOT EXISTS (${kept})`).run();
  }

  reset({ log, ref }: Pick<ViewEntry, "log" | "ref">): void {
    this.store.sql("DELETE FROM markers WHERE log = ? AND ref = ?").run(log, ref);
  }
}
