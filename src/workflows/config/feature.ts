import type { Feature } from "../../call/feature.js";

const load = () => import("./operations.js");

/** The node's settings. */
export default {
  operations: {
    configGet: { load },
    configSet: { load },
    configList: { load },
  },
} satisfies Feature;
