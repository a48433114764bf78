import type { Feature } from "../../call/feature.js";
import { route } from "../../call/route.js";

const policies = () => import("./operations/policies.js");
const obligations = () => import("./operations/obligations.js");

/** What a fresh read does when no peer answers, and what its reader owes afterwards. */
export default {
  operations: {
    policySet: { load: policies },
    policyClear: { load: policies },
    policyShow: { load: policies, route: route("GET", "/v1/policy") },
    guardEvaluate: { load: policies, route: route("POST", "/v1/guard/evaluate") },
    obligations: { load: obligations, route: route("GET", "/v1/obligations") },
    reconcile: { load: obligations, route: route("POST", "/v1/obligations/{id}/reconcile") },
  },
} satisfies Feature;
