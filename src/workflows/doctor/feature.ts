import type { Feature } from "../../call/feature.js";

/** Checks that say what is wrong with a node, and how to mend it. */
export default {
  operations: {
    doctor: { load: () => import("./operations.js") },
  },
} satisfies Feature;
