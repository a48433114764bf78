import type { OutputOf } from "../../catalog.js";
import { shellWord } from "../../text.js";
import { calling } from "../command.js";
import { lines, plural } from "../output/layout.js";
import { style } from "../output/terminal.js";
import { renderVaults } from "../output/vaults.js";

const LOCATION = { "<location>": "A folder, or s3://BUCKET/PREFIX with the usual AWS_* settings" };

const renderCreated = ({ location, workspaces, token, warnings }: OutputOf<"vaultCreate">): string =>
  lines(
    `Made a vault for ${workspaces.join(", ")} at ${location}. On each other machine, run:`,
    "",
    `  fleetmem vault join ${shellWord(location)} ${token}`,
    "",
    "The token is the key. Keep it in a password manager: with it alone, the vault brings everything back.",
    warnings.map(style.yellow),
  );

export const create = calling("vaultCreate", {
  summary: "Sync workspaces through an encrypted folder or bucket, with no server",
  kind: "node",
  args: LOCATION,
  options: { "--workspace <name>": { help: "A workspace to keep in it", field: "workspaces", repeats: true } },
  examples: ["vault create ~/Dropbox/memory --workspace personal", "vault create s3://backups/memory --workspace ops"],
  render: renderCreated,
});

export const join = calling("vaultJoin", {
  summary: "Join a vault with its token, keeping this node's data",
  kind: "node",
  args: { ...LOCATION, "<token>": { help: "What `fleetmem vault create` printed", stdin: "text" } },
  examples: ["vault join ~/Dropbox/memory fmv1_…", "vault join ~/Dropbox/memory - < token.txt"],
  render: ({ location, workspaces, pushed, pulled, warnings }) =>
    lines(
      `Joined the vault at ${location}, for ${workspaces.join(", ")}. Received ${plural(pulled, "frame")} and sent ${pushed}.`,
      warnings.map(style.yellow),
    ),
});

export const list = calling("vaultList", {
  summary: "List the vaults that this node is in",
  kind: "node",
  examples: ["vault list"],
  render: ({ results }) =>
    results.length > 0 ? renderVaults(results) : "This node is in no vault. `fleetmem vault create` makes one.",
});

export const token = calling("vaultToken", {
  summary: "Print a vault's token, which is its key",
  kind: "node",
  args: LOCATION,
  examples: ["vault token ~/Dropbox/memory"],
  render: ({ token }) => token,
});

export const remove = calling("vaultRemove", {
  summary: "Stop syncing with a vault, and forget its key",
  kind: "node",
  args: LOCATION,
  examples: ["vault remove ~/Dropbox/memory"],
  render: ({ location, workspaces, warnings }) =>
    lines(
      `Left the vault at ${location}, whose files stay. Now on this node only: ${workspaces.join(", ")}.`,
      warnings.map(style.yellow),
    ),
});

export const rotate = calling("vaultRotate", {
  summary: "Move to a new vault with a new key, to shut a machine out",
  kind: "node",
  args: { ...LOCATION, "<new-location>": { help: "Where the new vault goes", field: "newLocation" } },
  examples: ["vault rotate ~/Dropbox/memory ~/Dropbox/memory-2"],
  render: (result, { location }) =>
    lines(
      renderCreated(result),
      `The old token still opens ${location}, and no purge will reach it. Delete it once the others have moved.`,
    ),
});
