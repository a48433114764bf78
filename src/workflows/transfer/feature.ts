import type { Feature } from "../../call/feature.js";
import { route, WORKSPACE } from "../../call/route.js";

const load = () => import("./operations.js");
const sources = () => import("./sources/operations.js");

/** Import and export. */
export default {
  operations: {
    workspaceMerge: { load: () => import("./merge.js") },
    import: { load, route: route("POST", `${WORKSPACE}/import`, { needsSession: true }) },
    importSource: { load: sources, route: route("POST", `${WORKSPACE}/import/sources`) },
    importSettle: { load: sources, route: route("POST", `${WORKSPACE}/import/settlements`) },
    importTurns: { load: () => import("./turns.js") },
    export: { load, route: route("GET", `${WORKSPACE}/export`) },
  },
} satisfies Feature;
