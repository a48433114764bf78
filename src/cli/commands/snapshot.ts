import { resolve } from "node:path";
import { openSnapshot } from "../../store/snapshots.js";
import { calling, command } from "../command.js";
import { lines, plural, table } from "../layout.js";
import { afterRescue } from "../rescuing.js";
import { style } from "../terminal.js";

const megabytes = (bytes: number): string => `${(bytes / 1e6).toFixed(1)} MB`;

export const create = calling("snapshotCreate", {
  summary: "Copy the database, while the node goes on working",
  kind: "node",
  args: { "[file]": "A new file (default: in the home, where purges reach it)" },
  examples: ["snapshot create", "snapshot create /backups/fleetmem-monday.db"],
  render: ({ file, bytes, managed, rotated }) =>
    lines(
      `Wrote ${file} (${megabytes(bytes)}).`,
      !managed && "A later purge will not reach this file.",
      rotated.length > 0 && `Removed ${plural(rotated.length, "older snapshot")}.`,
    ),
});

export const list = calling("snapshotList", {
  summary: "List the snapshots in the home, newest first",
  kind: "node",
  examples: ["snapshot list"],
  render: ({ results }) =>
    results.length === 0
      ? "No snapshots yet. `fleetmem snapshot create` takes one."
      : table(
          results.map(({ file, kind, bytes }) => [kind, megabytes(bytes), file]),
          ["KIND", "SIZE", "FILE"],
        ),
});

export const restore = command({
  summary: "Merge a snapshot into this node, or into a new database if this one is damaged",
  kind: "node",
  args: { "<file>": "What `snapshot create` or `gc` wrote" },
  examples: ["snapshot restore /backups/fleetmem-monday.db"],
  async run(cli, input) {
    // Nothing is moved aside for the sake of a file that is no snapshot.
    openSnapshot(resolve(String(input.file))).close();
    return afterRescue(cli, () => cli.call("snapshotRestore", input));
  },
  render: ({ frames, bodies, warnings }) =>
    lines(
      warnings.map(style.yellow),
      frames + bodies === 0
        ? "The snapshot has nothing to add."
        : `Restored ${plural(frames, "frame")} and ${plural(bodies, "text")} that this node lacked.`,
    ),
});
