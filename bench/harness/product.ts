import { libraryOf } from "../../scripts/fleet/processes.js";
import type { Fleetmem, Handle } from "../../src/index.js";
import { Corpus, type Written } from "../recall/corpus.js";

export const IDENTITY = { agent: "builder", workspace: "bench", session: "live" };

export type Opened = Handle & Pick<Fleetmem, "close">;

/** A node in this process, as the benchmark's agent. Its worker would run in other contenders' turns, so it is off. */
export async function openHome(home: string, cli?: string): Promise<Opened> {
  const node = await (await libraryOf(cli)).open({ home, worker: false });
  return { ...node.as(IDENTITY), close: node.close };
}

const unwritten = new Corpus(11);

/** A memory that no store has yet, in the words of those that it has. */
export const newMemory = (): Written => unwritten.grow(1)[0] as Written;
