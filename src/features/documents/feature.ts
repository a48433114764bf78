import type { Feature } from "../../call/feature.js";
import { route, WORKSPACE } from "../../call/route.js";
import { documentKind, proposalKind } from "./kinds.js";
import { ONE_DOCUMENT } from "./one-document.js";

const read = () => import("./operations/read.js");
const edit = () => import("./operations/edit.js");
const proposals = () => import("./operations/proposals.js");

const AT_PATH = `${WORKSPACE}/documents/{path}`;

/** Shared state: documents that have an owner, and proposals to change them. */
export default {
  kinds: [documentKind, proposalKind],
  operations: {
    stateInit: {
      load: () => import("./operations/init.js"),
      route: route("POST", `${WORKSPACE}/init`, { creates: true }),
    },
    stateList: { load: read, route: route("GET", `${WORKSPACE}/documents`) },
    stateRead: { load: read, route: route("GET", AT_PATH, { versioned: true, adapter: ONE_DOCUMENT }) },
    // A path has slashes, so nothing can follow it: the other things to do with a document have prefixes of their own.
    stateHistory: { load: read, route: route("GET", `${WORKSPACE}/document-history/{path}`) },
    stateWrite: { load: edit, route: route("PUT", AT_PATH, { versioned: true, creates: true }) },
    stateAppend: { load: edit, route: route("POST", AT_PATH, { versioned: true }) },
    stateResolve: { load: edit, route: route("POST", `${WORKSPACE}/resolutions`, { versioned: true }) },
    stateTransfer: { load: edit, route: route("POST", `${WORKSPACE}/transfers`, { versioned: true }) },
    stateDelete: { load: edit, route: route("DELETE", AT_PATH) },
    statePropose: { load: proposals, route: route("POST", `${WORKSPACE}/proposals`, { creates: true }) },
    stateAccept: { load: proposals, route: route("POST", `${WORKSPACE}/proposals/{id}/accept`) },
    stateDecline: { load: proposals, route: route("POST", `${WORKSPACE}/proposals/{id}/decline`) },
  },
} satisfies Feature;
