import type { Feature } from "../../call/feature.js";
import { route, WORKSPACE } from "../../call/route.js";

/** A run's documents, decisions and memories, in one atomic write, which may also finish a task. */
export default {
  operations: {
    writeBack: {
      load: () => import("./operations.js"),
      route: route("POST", `${WORKSPACE}/write-backs`, { creates: true, needsSession: true }),
    },
    taskDone: {
      load: () => import("./task-done.js"),
      route: route("POST", `${WORKSPACE}/tasks/{id}/done`, { needsSession: true }),
    },
  },
} satisfies Feature;
