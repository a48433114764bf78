import type { Feature } from "../../call/feature.js";

const load = () => import("./operations.js");

/** Which vaults the node is in. Syncing with them is in sync/vaults. */
export default {
  operations: {
    vaultCreate: { load },
    vaultJoin: { load },
    vaultList: { load },
    vaultToken: { load },
    vaultRemove: { load },
    vaultRotate: { load },
  },
} satisfies Feature;
