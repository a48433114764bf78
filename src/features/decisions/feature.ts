import type { Feature } from "../../call/feature.js";
import { route, WORKSPACE } from "../../call/route.js";
import { decisionKind } from "./kinds.js";

const load = () => import("./operations.js");

/** The log of decisions, in which a later one may supersede an earlier one. */
export default {
  kinds: [decisionKind],
  operations: {
    decide: { load, route: route("POST", `${WORKSPACE}/decisions`, { creates: true }) },
    decisions: { load, route: route("GET", `${WORKSPACE}/decisions`) },
  },
} satisfies Feature;
