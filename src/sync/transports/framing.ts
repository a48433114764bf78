import type { IncomingMessage } from "node:http";

export const PEER_PATH = "/fleetmem/peer";
export const PEER_CONTENT_TYPE = "application/vnd.fleetmem.peer";

/** The whole body, or a RangeError as soon as it is known to pass `maxBytes`. */
export function readBounded(
  message: IncomingMessage,
  maxBytes: number,
  onReceived?: (bytes: number) => void,
): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    const refuse = (): void => {
      message.pause();
      reject(new RangeError(`the message is over ${maxBytes} bytes`));
    };
    if (Number(message.headers["content-length"]) > maxBytes) return refuse();
    message.on("data", (chunk: Buffer) => {
      size += chunk.length;
      onReceived?.(chunk.length);
      if (size > maxBytes) refuse();
      else chunks.push(chunk);
    });
    message.on("end", () => resolve(Buffer.concat(chunks, size))).on("error", reject);
  });
}
