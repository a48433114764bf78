import { calling } from "../command.js";
import { lines, plural, timestamp } from "../output/layout.js";

export const gc = calling("gc", {
  summary: "Take a snapshot, then erase old text that is past the retention window",
  kind: "node",
  options: { "--dry-run": "Only count", "--force": "Collect even though the clock has jumped" },
  examples: ["gc", "gc --dry-run"],
  render({ expired, erased, snapshot, rotated, pausedUntil }) {
    if (expired === 0) return "Nothing is past the retention window.";
    const due = `Past the retention window: ${plural(expired, "superseded, forgotten or expired text")}.`;
    if (pausedUntil) {
      return lines(
        due,
        `The clock has jumped, or this node was unused for days, so collection is paused until ${timestamp(pausedUntil)}.`,
        "If the date is right, run `fleetmem gc --force`.",
      );
    }
    if (!snapshot && erased === 0) return due;
    return lines(
      `Erased ${plural(erased, "superseded, forgotten or expired text")}${snapshot ? `, after a snapshot: ${snapshot}` : "."}`,
      rotated.length > 0 && `Removed ${plural(rotated.length, "older snapshot")}.`,
    );
  },
});
