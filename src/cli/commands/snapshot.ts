import { FleetmemError } from "../../errors.js";
import { foldersWithBackups, isFolder } from "../../features/maintenance/backups/folder.js";
import { recoverIdentity } from "../../features/maintenance/key-backup.js";
import { expandPath, locateHome } from "../../store/home.js";
import { openSnapshot } from "../../store/snapshots.js";
import { calling, command } from "../command.js";
import { lines, plural, table } from "../output/layout.js";
import { style } from "../output/terminal.js";
import { afterRescue } from "../steps/rescue.js";

const megabytes = (bytes: number): string => `${(bytes / 1e6).toFixed(1)} MB`;

export const create = calling("snapshotCreate", {
  summary: "Copy the database, while the node goes on working",
  kind: "node",
  args: { "[file]": "A new file (default: in the home, where purges reach it)" },
  options: { "--backup": "Make the scheduled backup now, in backup.dir" },
  examples: ["snapshot create", "snapshot create /backups/fleetmem-monday.db", "snapshot create --backup"],
  render: ({ file, bytes, managed, rotated, created }) =>
    lines(
      created === false ? `Nothing has changed since ${file}.` : `Wrote ${file} (${megabytes(bytes)}).`,
      !managed && "A later purge will not reach this file.",
      rotated.length > 0 && `Removed ${plural(rotated.length, "older snapshot")}.`,
    ),
});

export const list = calling("snapshotList", {
  summary: "List the snapshots in the home, then the backups, each newest first",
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
  summary: "Merge a snapshot or backups into this node, or into a new database if this one is damaged",
  kind: "node",
  args: { "<file>": "What `snapshot create` or `gc` wrote, or a folder of backups" },
  options: { "--recover <keyfile>": "First become the node that `key export` saved, in a new home" },
  examples: ["snapshot restore /backups/fleetmem-monday.db", "snapshot restore /mnt/backups --recover laptop.key"],
  async run(cli, { recover, ...input }) {
    // Nothing is moved aside for the sake of a file that is no snapshot.
    const path = expandPath(String(input.file));
    if (isFolder(path)) foldersWithBackups(path);
    else openSnapshot(path).close();
    if (recover !== undefined) {
      if (!cli.hasOwnDatabase) {
        const hint = "Give --home, and neither --store nor FLEETMEM_STORE.";
        throw new FleetmemError(
          "invalid_input",
          "--recover needs a node on this machine, with its own database.",
          hint,
        );
      }
      recoverIdentity(locateHome(cli.home), String(recover));
    }
    return afterRescue(cli, () => cli.call("snapshotRestore", input));
  },
  render: ({ frames, bodies, files, warnings }) =>
    lines(
      warnings.map(style.yellow),
      frames + bodies === 0
        ? "The snapshot has nothing to add."
        : `Restored ${plural(frames, "frame")} and ${plural(bodies, "text")} that this node lacked.`,
      files.map((file) => style.dim(`Read ${file}`)),
    ),
});
