import type { Feature } from "../../call/feature.js";
import { route, WORKSPACE } from "../../call/route.js";

/** Turns of conversations, stored as they happen, and the sessions that they make up. */
export default {
  operations: {
    episodeAdd: { load: () => import("./operations/add.js") },
    sessions: { load: () => import("./operations/sessions.js"), route: route("GET", `${WORKSPACE}/sessions`) },
  },
} satisfies Feature;
