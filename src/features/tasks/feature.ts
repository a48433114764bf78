import type { Feature } from "../../call/feature.js";
import { route, WORKSPACE } from "../../call/route.js";
import { taskKind } from "./kinds.js";

const edit = () => import("./operations/edit.js");
const read = () => import("./operations/read.js");
const hold = () => import("./operations/hold.js");

/** A session is part of a holder, so two callers that share a token must each name their own. */
const AS_HOLDER = { needsSession: true } as const;

/** Work that one agent at a time may hold. `taskDone` is with the write-back. */
export default {
  kinds: [taskKind],
  operations: {
    taskAdd: { load: edit, route: route("POST", `${WORKSPACE}/tasks`, { creates: true }) },
    taskList: { load: read, route: route("GET", `${WORKSPACE}/tasks`) },
    taskGet: { load: read, route: route("GET", `${WORKSPACE}/tasks/{id}`) },
    taskClaim: { load: hold, route: route("POST", `${WORKSPACE}/claims`, AS_HOLDER) },
    taskRenew: { load: hold, route: route("POST", `${WORKSPACE}/tasks/{id}/renew`, AS_HOLDER) },
    taskRelease: { load: hold, route: route("POST", `${WORKSPACE}/tasks/{id}/release`, AS_HOLDER) },
    taskFail: { load: hold, route: route("POST", `${WORKSPACE}/tasks/{id}/fail`, AS_HOLDER) },
    taskCancel: { load: edit, route: route("POST", `${WORKSPACE}/tasks/{id}/cancel`) },
  },
} satisfies Feature;
