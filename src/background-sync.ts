// The short-lived process to which a command leaves a sync that it had no time for, and the extractor's queue.
// Failures show in `status`.
import { existsSync } from "node:fs";
import { openNode } from "./node.js";
import { locateHome } from "./store/home.js";

const home = process.argv[2];
// A temporary home may be gone already, and must not come back.
if (home && existsSync(locateHome(home).databaseFile)) {
  const node = openNode({ home });
  try {
    await node.finishSync();
    await node.finishExtraction();
  } finally {
    await node.close();
  }
}
