// The thread that splitter.ts starts.
import { workerData } from "node:worker_threads";
import { invariant } from "../../../errors.js";
import { LIMITS } from "../../../limits.js";
import { splitOf } from "./split.js";
import { type Answer, type Job, SPLITTER_ID, type ThreadData } from "./splitter.js";

const { id, port, firstWanted } = workerData as ThreadData;
invariant(id === SPLITTER_ID, "the thread is of its process's release");

const idle = setTimeout(() => port.close(), LIMITS.splitThreadIdleMs);
port.on("message", ([job, entries]: Job) => {
  idle.refresh();
  if (job >= Atomics.load(firstWanted, 0)) port.postMessage([job, entries.map(splitOf)] satisfies Answer);
});
