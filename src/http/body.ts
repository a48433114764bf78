import type { IncomingMessage } from "node:http";
import { FleetmemError, messageOf } from "../errors.js";
import { LIMITS } from "../limits.js";
import { readBounded } from "../sync/transports/framing.js";

const [QUOTE, BACKSLASH, OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] = Buffer.from('"\\[]{}');
const utf8 = new TextDecoder("utf-8", { fatal: true });

function tooLarge(cause: string): FleetmemError {
  return new FleetmemError("too_large", `The body ${cause}.`, "Send less in one request.");
}

/** Runs before the parser, which would spend fifty times the body's size on a body of brackets. */
function refuseHeavyNesting(bytes: Buffer): void {
  let depth = 0;
  let containers = 0;
  for (let at = 0; at < bytes.length; at++) {
    const byte = bytes[at];
    if (byte === QUOTE) {
      for (at++; at < bytes.length && bytes[at] !== QUOTE; at++) if (bytes[at] === BACKSLASH) at++;
    } else if (byte === OPEN_LIST || byte === OPEN_OBJECT) {
      if (++depth > LIMITS.jsonDepth) throw tooLarge(`is nested over ${LIMITS.jsonDepth} deep`);
      if (++containers > LIMITS.jsonContainers) throw tooLarge(`has over ${LIMITS.jsonContainers} objects and lists`);
    } else if (byte === CLOSE_LIST || byte === CLOSE_OBJECT) depth--;
  }
}

export async function readBody(request: IncomingMessage): Promise<Buffer> {
  try {
    return await readBounded(request, LIMITS.httpBodyBytes);
  } catch (error) {
    if (error instanceof RangeError) throw tooLarge(`is over ${LIMITS.httpBodyBytes} bytes`);
    throw new FleetmemError("invalid_input", "The connection closed before the body ended.", "Send it again.");
  }
}

export function textOf(body: Buffer): string {
  try {
    return utf8.decode(body);
  } catch {
    throw new FleetmemError("invalid_input", "The body is not UTF-8.", "Encode it as UTF-8.");
  }
}

/** Undefined for an empty body. */
export function jsonOf(body: Buffer): unknown {
  if (body.length === 0) return undefined;
  refuseHeavyNesting(body);
  const text = textOf(body);
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new FleetmemError("invalid_input", `The body is not JSON: ${messageOf(error)}.`, "Send one JSON object.");
  }
}
