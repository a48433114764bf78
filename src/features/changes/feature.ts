import type { Feature } from "../../call/feature.js";
import { route, WORKSPACE } from "../../call/route.js";

/** The feed of a workspace's changes. */
export default {
  operations: {
    changes: { load: () => import("./operations.js"), route: route("GET", `${WORKSPACE}/changes`) },
  },
} satisfies Feature;
