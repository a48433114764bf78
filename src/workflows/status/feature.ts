import type { Feature } from "../../call/feature.js";
import { route } from "../../call/route.js";

/** One report on the node, its workspaces and its links. */
export default {
  operations: {
    status: { load: () => import("./operations.js"), route: route("GET", "/v1/status") },
  },
} satisfies Feature;
