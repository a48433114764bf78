import type { Feature } from "../../call/feature.js";
import { route, WORKSPACE } from "../../call/route.js";

/** What an agent should know as a run starts. */
export default {
  operations: {
    preflight: { load: () => import("./operations/preflight.js"), route: route("GET", `${WORKSPACE}/preflight`) },
    brief: { load: () => import("./operations/brief.js"), route: route("GET", `${WORKSPACE}/brief`) },
    markerClear: { load: () => import("./operations/clear-marker.js") },
    openLoops: { load: () => import("./operations/open-loops.js") },
  },
} satisfies Feature;
