import type { Feature } from "../../call/feature.js";
import { route, WORKSPACE } from "../../call/route.js";

/** What spans tasks, messages and documents: waiting for any of them, and seeing who is at work. */
export default {
  operations: {
    wait: { load: () => import("./wait.js"), route: route("GET", `${WORKSPACE}/wait`) },
    who: { load: () => import("./who.js"), route: route("GET", `${WORKSPACE}/agents`) },
  },
} satisfies Feature;
