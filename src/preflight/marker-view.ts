import type { RecordView, ViewEntry } from "../records/view.js";
import type { Store } from "../store/store.js";
import { firstMarkers, KEYWORD } from "./markers.js";

/** Which records hold markers, and how many, so that the preflight reads only those. It keeps no text. */
export class MarkerView implements RecordView {
  constructor(private readonly store: Store) {}

  add(entries: readonly ViewEntry[]): void {
    for (const { log, ref, text } of entries) {
      const count = KEYWORD.test(text) ? firstMarkers(text, 0).count : 0;
      if (count > 0) this.store.sql("INSERT OR REPLACE INTO markers VALUES (?, ?, ?)").run(log, ref, count);
    }
  }

  remove({ log, ref, text }: ViewEntry): void {
    if (KEYWORD.test(text)) this.store.sql("DELETE FROM markers WHERE log = ? AND ref = ?").run(log, ref);
  }

  clear(): void {
    this.store.sql("DELETE FROM markers").run();
  }

  scrub(): void {}
}
