import type { Feature } from "../../call/feature.js";
import { route, WORKSPACE } from "../../call/route.js";
import { memoryKind } from "./kinds.js";

const memories = () => import("./operations/memories.js");
const forgetting = () => import("./operations/forgetting.js");

const MEMORIES = `${WORKSPACE}/memories`;

/** Facts that agents remember, revise and forget. */
export default {
  kinds: [memoryKind],
  operations: {
    remember: { load: memories, route: route("POST", MEMORIES, { creates: true, needsSession: true }) },
    revise: { load: memories, route: route("PATCH", `${MEMORIES}/{id}`, { versioned: true }) },
    get: { load: memories, route: route("GET", `${MEMORIES}/{id}`, { versioned: true }) },
    list: { load: memories, route: route("GET", MEMORIES) },
    history: { load: memories, route: route("GET", `${MEMORIES}/{id}/history`) },
    forget: { load: forgetting, route: route("DELETE", `${MEMORIES}/{id}`) },
    forgetAbout: { load: forgetting, route: route("DELETE", MEMORIES) },
    restore: {
      load: forgetting,
      route: route("POST", `${MEMORIES}/{id}/restore`, { creates: true, needsSession: true }),
    },
  },
} satisfies Feature;
