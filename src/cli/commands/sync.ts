import { calling } from "../command.js";
import { plural } from "../output/layout.js";

export const sync = calling("sync", {
  summary: "Exchange with every link and vault until caught up",
  kind: "node",
  examples: ["sync"],
  render({ pushed, pulled, reseeded }) {
    const moved =
      pushed + pulled > 0 ? `Sent ${plural(pushed, "frame")} and received ${pulled}.` : "Nothing to send or receive.";
    return reseeded ? `${moved} A peer's history was read again from its start.` : moved;
  },
});
