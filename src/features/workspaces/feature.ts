import type { Feature } from "../../call/feature.js";
import { route } from "../../call/route.js";
import { settingsKind } from "./kinds.js";

const load = () => import("./operations.js");

/** Who governs a workspace, and whether it leaves this node. */
export default {
  kinds: [settingsKind],
  operations: {
    workspaceList: { load, route: route("GET", "/v1/workspaces") },
    workspaceSet: { load },
    workspacePersonal: { load: () => import("./personal.js") },
  },
} satisfies Feature;
