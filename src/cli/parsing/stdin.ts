import { FleetmemError } from "../../errors.js";
import { LIMITS } from "../../limits.js";

export function readStdin(): Promise<string> {
  return readText(process.stdin, "Standard input");
}

/** All of a stream, which may hold as much as a request to the HTTP API. */
export async function readText(stream: AsyncIterable<Buffer>, name: string): Promise<string> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of stream) {
    bytes += chunk.length;
    if (bytes > LIMITS.httpBodyBytes) {
      throw new FleetmemError(
        "too_large",
        `${name} is over ${LIMITS.httpBodyBytes} bytes.`,
        "Shorten it, or load it with `fleetmem import`.",
      );
    }
    chunks.push(chunk);
  }
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(Buffer.concat(chunks));
  } catch {
    throw new FleetmemError("invalid_input", `${name} is not UTF-8 text.`, "Convert it first, as with iconv.");
  }
}
