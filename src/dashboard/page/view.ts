import type { Status } from "../../workflows/status/operations.js";
import type { Session } from "./api.js";
import type { Health } from "./health/health.js";
import type { Params } from "./route.js";

export interface ViewProps {
  session: Session;
  status: Status;
  health: Health;
  /** Empty while the node has no workspace. */
  workspace: string;
  params: Params;
  /** Changes whenever the workspace's records do. */
  revision: string;
  /** To call after a write. It tells the user, and has the views read again. So does a string from `undo`. */
  wrote(message: string, undo?: () => Promise<unknown>): void;
  /** Undoes the last write, if that can be done. */
  undo: (() => void) | undefined;
}
