import type { Workspace } from "../names.js";
import type { Store } from "../store/store.js";
import type { Records } from "./records.js";

/** One workspace's records. Use it inside one transaction. */
export interface WorkspaceRecords {
  store: Store;
  records: Records;
  workspace: Workspace;
}

export function recordsIn(
  { store, records }: Omit<WorkspaceRecords, "workspace">,
  workspace: Workspace,
): WorkspaceRecords {
  return { store, records, workspace };
}
