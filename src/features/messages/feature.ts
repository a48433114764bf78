import type { Feature } from "../../call/feature.js";
import { route, WORKSPACE } from "../../call/route.js";
import { messageKind } from "./kinds.js";

const load = () => import("./operations.js");

/** Notes from one agent to others, which stay in their inboxes until they are dealt with. */
export default {
  kinds: [messageKind],
  operations: {
    send: { load, route: route("POST", `${WORKSPACE}/messages`, { creates: true }) },
    inbox: { load, route: route("GET", `${WORKSPACE}/inbox`) },
    inboxAck: { load, route: route("POST", `${WORKSPACE}/inbox/acks`) },
  },
} satisfies Feature;
