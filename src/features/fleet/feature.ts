import type { Feature } from "../../call/feature.js";

const members = () => import("./operations/members.js");
const links = () => import("./operations/links.js");
const voters = () => import("./operations/voters.js");
const tokens = () => import("./operations/tokens.js");

/** Who is in the fleet, whom this node syncs with, and who may use its API. */
export default {
  operations: {
    invite: { load: members },
    join: { load: members },
    members: { load: members },
    revoke: { load: () => import("./operations/revoke.js") },
    voters: { load: voters },
    votersSet: { load: voters },
    refound: { load: () => import("./operations/refound.js") },
    linkList: { load: links },
    linkAdd: { load: links },
    linkRemove: { load: links },
    linkMove: { load: links },
    sync: { load: links },
    reseed: { load: () => import("./operations/reseed.js") },
    tokenCreate: { load: tokens },
    tokenList: { load: tokens },
    tokenRevoke: { load: tokens },
    dashboardLink: { load: () => import("./operations/dashboard.js") },
  },
} satisfies Feature;
