import type { Feature } from "../../call/feature.js";

const snapshots = () => import("./operations/snapshots.js");
const recovery = () => import("./operations/recovery.js");
const audit = () => import("./operations/audit.js");

/** Snapshots, backups, collection, purges, rebuilds and the audit. */
export default {
  operations: {
    gc: { load: snapshots },
    snapshotCreate: { load: snapshots },
    snapshotList: { load: snapshots },
    snapshotRestore: { load: snapshots },
    rebuild: { load: recovery },
    keyExport: { load: recovery },
    audit: { load: audit },
    verify: { load: audit },
  },
} satisfies Feature;
