import type { Feature } from "../../call/feature.js";
import { route, WORKSPACE } from "../../call/route.js";

const embeddings = () => import("./operations/embeddings.js");

/** Search by words and, with embeddings on, by meaning. */
export default {
  operations: {
    recall: { load: () => import("./operations/recall.js"), route: route("POST", `${WORKSPACE}/recall`) },
    review: { load: () => import("./operations/review.js"), route: route("GET", `${WORKSPACE}/review`) },
    embeddingsOn: { load: embeddings },
    embeddingsOff: { load: embeddings },
    embeddingsRun: { load: embeddings },
  },
} satisfies Feature;
