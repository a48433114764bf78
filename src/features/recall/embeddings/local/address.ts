// How a home's processes find and speak to the one that holds the model: a file names its socket, and each line on
// that is a request or an answer in JSON.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { connect, type Socket } from "node:net";
import { join } from "node:path";
import { parseJsonOr } from "../../../../json.js";
import type { Usage } from "../families.js";
import type { ModelSource } from "./model-files.js";

export interface Address {
  pid: number;
  socket: string;
  startedAt: number;
}

export interface ModelRequest extends ModelSource, Pick<Usage, "pooling"> {
  id: number;
  texts: readonly string[];
}

/** A vector is its 32-bit floats in base64. */
export type ModelAnswer = { id: number; vectors: string[] } | { id: number; error: string };

/** The number is that of the messages above. Releases that differ in it each start their own process. */
export function addressFileOf(home: string): string {
  return join(home, "embedder-1.json");
}

export function readAddress(home: string): Address | undefined {
  try {
    return parseJsonOr(readFileSync(addressFileOf(home), "utf8")) as Address | undefined;
  } catch {
    return undefined;
  }
}

/** Undefined if the home has no such process, or it has died. */
export async function dial(home: string): Promise<{ address: Address; socket: Socket } | undefined> {
  const address = readAddress(home);
  if (typeof address?.socket !== "string") return undefined;
  const socket = connect({ path: address.socket });
  return once(socket, "connect").then(
    () => ({ address, socket }),
    () => undefined,
  );
}
