import { FleetmemError } from "../../errors.js";
import { command } from "../command.js";
import { lines, plural } from "../output/layout.js";

export const copy = command({
  summary: "Copy this SQLite hub into an empty PostgreSQL database, so that its edges carry on there",
  kind: "node",
  args: { "[url]": "postgres://USER@HOST/DATABASE (default: --store or FLEETMEM_STORE)" },
  examples: ["store copy postgres://fleetmem@db.internal/fleetmem"],
  async run(cli, input) {
    const store = (input.url as string | undefined) ?? cli.store;
    if (!store) throw new FleetmemError("invalid_input", "No database was named.", "Give its postgres:// URL.");
    return (await import("../../relay/copy.js")).copyHub({ home: cli.home, store });
  },
  render: ({ store, frames, workspaces, leftBehind }) =>
    lines(
      `Copied ${plural(frames, "frame")} in ${plural(workspaces.length, "workspace")} to ${store}.`,
      leftBehind.length > 0 && `These are local, and stay in this home: ${leftBehind.join(", ")}.`,
      "Next, run `fleetmem serve --store URL --listen ADDRESS` with this home, where the edges dial.",
    ),
});
