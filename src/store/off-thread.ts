import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { LIMITS } from "../limits.js";
import { asStorageError } from "./failures.js";
import { driverFile } from "./sqlite.js";

// It is a string so that it survives bundling. An error loses its code between threads unless it is sent as data.
const PROGRAM = `
  import("node:worker_threads").then(async ({ parentPort, workerData }) => {
    const { driver, file, timeout, script, query, gate } = workerData;
    const { createRequire } = await import("node:module");
    let db;
    let answer;
    try {
      db = new (createRequire(driver)(driver))(file, { timeout, fileMustExist: true });
      if (gate) {
        db.pragma("schema_version");
        parentPort.postMessage({ isReady: true });
        Atomics.wait(gate, 0, 0);
      }
      db.exec(script);
      answer = { values: query ? db.prepare(query).pluck().all() : [] };
    } catch ({ code, message }) {
      answer = { failure: { code, message } };
    }
    db?.close();
    parentPort.postMessage(answer);
  });`;

/**
 * Runs statements that cannot be cut into slices, such as VACUUM, on a connection and thread of their own.
 * `justBefore` is called once that thread is ready to start.
 */
export async function runOffThread(
  file: string,
  script: string,
  query?: string,
  justBefore?: () => void,
): Promise<unknown[]> {
  const driver = driverFile();
  const gate = justBefore && new Int32Array(new SharedArrayBuffer(4));
  const workerData = { driver, file, timeout: LIMITS.busyTimeoutMs, script, query, gate };
  const worker = new Worker(PROGRAM, { eval: true, execArgv: [], workerData });
  let [answer] = await once(worker, "message");
  if (gate && answer.isReady) {
    try {
      justBefore();
    } finally {
      Atomics.store(gate, 0, 1);
      Atomics.notify(gate, 0);
    }
    [answer] = await once(worker, "message");
  }
  const { values, failure } = answer;
  if (failure) throw asStorageError(Object.assign(new Error(failure.message), failure), file);
  return values;
}
