import type { Feature } from "../../call/feature.js";
import { route, WORKSPACE } from "../../call/route.js";

/** Turns of conversations, stored as they happen, the sessions that they make up, and the facts drawn from them. */
export default {
  operations: {
    episodeAdd: { load: () => import("./operations/add.js") },
    sessions: { load: () => import("./operations/sessions.js"), route: route("GET", `${WORKSPACE}/sessions`) },
    capture: {
      load: () => import("./operations/capture.js"),
      route: route("POST", `${WORKSPACE}/captures`, { creates: true, needsSession: true }),
    },
    extractorRun: { load: () => import("./operations/extractor.js") },
  },
} satisfies Feature;
