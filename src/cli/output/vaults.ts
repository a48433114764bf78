import type { VaultReport } from "../../features/vaults/report.js";
import { ago, lines, table } from "./layout.js";
import { style } from "./terminal.js";

function notesOn({ location, error, problems, purgePending, writers }: VaultReport): string[] {
  return [
    error && style.red(`${error.message} ${error.hint} Writes stay on this node until then.`),
    ...problems.map(({ message, hint }) => style.yellow(`${location}: ${message} ${hint}`)),
    purgePending &&
      style.yellow(
        `${location} may still hold purged text. A sync deletes its old files once the grace period has passed.`,
      ),
    writers.length > 0 &&
      `Last heard: ${writers.map(({ name, lastHeardAt }) => `${name} ${ago(lastHeardAt)}`).join(", ")}.`,
  ].filter((note) => typeof note === "string");
}

export function renderVaults(vaults: readonly VaultReport[]): string {
  const rows = vaults.map(({ location, workspaces, state, lastSyncAt, pending }) => [
    location,
    workspaces.join(", "),
    state,
    ago(lastSyncAt),
    String(pending),
  ]);
  return lines(table(rows, ["VAULT", "WORKSPACES", "STATE", "LAST SYNC", "PENDING"]), vaults.flatMap(notesOn));
}
