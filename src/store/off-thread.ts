import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { LIMITS } from "../limits.js";
import { asStorageError } from "./failures.js";
import { driverFile } from "./sqlite.js";

// It is a string so that it survives bundling. An error loses its code between threads unless it is sent as data.
const PROGRAM = `
  import("node:worker_threads").then(async ({ parentPort, workerData: { driver, file, timeout, script, query } }) => {
    const { createRequire } = await import("node:module");
    let db;
    let answer;
    try {
      db = new (createRequire(driver)(driver))(file, { timeout, fileMustExist: true });
      db.exec(script);
      answer = { values: query ? db.prepare(query).pluck().all() : [] };
    } catch ({ code, message }) {
      answer = { failure: { code, message } };
    }
    db?.close();
    parentPort.postMessage(answer);
  });`;

/** Runs statements that cannot be cut into slices, such as VACUUM, on a connection and thread of their own. */
export async function runOffThread(file: string, script: string, query?: string): Promise<unknown[]> {
  const driver = driverFile();
  const workerData = { driver, file, timeout: LIMITS.busyTimeoutMs, script, query };
  const [{ values, failure }] = await once(new Worker(PROGRAM, { eval: true, execArgv: [], workerData }), "message");
  if (failure) throw asStorageError(Object.assign(new Error(failure.message), failure), file);
  return values;
}
