import { logContract } from "../../test/support/log-contract.js";
import { tempDir, testNode } from "../../test/support/nodes.js";
import { recentEvents } from "../store/events.js";

logContract(async () => {
  const home = tempDir();
  const { log, store } = testNode({ home }).parts;
  return { log, twin: testNode({ home }).parts.log, events: async () => recentEvents(store, 10) };
});
