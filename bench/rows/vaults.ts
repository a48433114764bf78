import { readdirSync } from "node:fs";
import { systemEnvironment } from "../../src/environment.js";
import { openNode } from "../../src/node.js";
import { DEFAULTS } from "../../src/store/settings.js";
import type { FileStore, FileStoreOpener } from "../../src/sync/vaults/stores/file-store.js";
import type { Bench } from "../harness/bench.js";
import { IDENTITY, newMemory, openHome } from "../harness/product.js";
import { race } from "../harness/race.js";
import { amount, cost, type Row } from "../harness/row.js";
import { courseFor, newEdges } from "./bulk.js";

const WRITES = 10_000;
/** An agent's pace, on a clock that the benchmark moves. */
const BETWEEN_WRITES_MS = 10_000;

/** A new node joins a vault in a folder, against one that joins a hub which holds the same. */
async function* joining(bench: Bench): AsyncIterable<Row> {
  for (const size of bench.plan.bulkSizes) {
    const [owner, location] = [await bench.home(size), bench.scratch()];
    const { token } = await owner.json("vault", "create", location, "--workspace", IDENTITY.workspace);
    const digest = await owner.digest(IDENTITY.workspace);
    const run = async (): Promise<boolean> => {
      const node = await openHome(bench.scratch());
      await node.vaultJoin({ location, token });
      const { workspaces } = await node.status();
      await node.close();
      return workspaces[0]?.digest === digest;
    };
    const timings = await race(courseFor(bench, size), {
      ours: { run },
      theirs: await newEdges(bench, await bench.home(size)),
    });
    yield cost({ work: "A new node joins a vault", size, against: "a new edge catching up", ...timings }, 1.5);
  }
}

/** With no worker to gather them, each write makes a file. */
async function* singleWrites(bench: Bench): AsyncIterable<Row> {
  const [size, location, system] = [bench.rounds(WRITES * bench.plan.effort), bench.scratch(), systemEnvironment()];
  let [aheadMs, calls] = [0, 0];
  const openFiles: FileStoreOpener = async (...place) => {
    const store = await system.openFiles(...place);
    const counted =
      (name: keyof FileStore) =>
      (...args: never[]) => {
        calls++;
        return Reflect.apply(store[name], store, args);
      };
    return {
      prepare: counted("prepare"),
      list: counted("list"),
      read: counted("read"),
      write: counted("write"),
      remove: counted("remove"),
    };
  };
  const node = openNode({
    home: bench.scratch(),
    openFiles,
    clock: { ...system.clock, now: () => Date.now() + aheadMs },
  });
  bench.defer(() => node.close());
  await node.call("vaultCreate", { location }, IDENTITY);
  for (let n = 0; n < size; n++, aheadMs += BETWEEN_WRITES_MS) {
    const { text, subject } = newMemory();
    await node.call("remember", { text, subject }, IDENTITY);
  }
  aheadMs += DEFAULTS["vault.grace"];
  await node.call("sync", {}, {});
  yield amount(
    { work: "A vault after single writes and the grace period", size },
    readdirSync(location).length,
    "files",
    199,
  );
  calls = 0;
  await node.call("sync", {}, {});
  yield amount({ work: "A vault's sync with nothing new", size }, calls, "calls to its store", 1);
}

export async function* vaults(bench: Bench): AsyncIterable<Row> {
  yield* joining(bench);
  yield* singleWrites(bench);
}
