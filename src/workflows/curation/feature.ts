import type { Feature } from "../../call/feature.js";

const browsing = () => import("./operations/browsing.js");

/** Upkeep of many memories by a person, as in the dashboard. */
export default {
  operations: {
    search: { load: () => import("./operations/search.js") },
    forgotten: { load: browsing },
    replacements: { load: browsing },
    curate: { load: () => import("./operations/curate.js") },
  },
} satisfies Feature;
