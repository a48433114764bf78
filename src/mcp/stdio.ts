import type { Readable, Writable } from "node:stream";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { ErrorCode, type JSONRPCMessage } from "@modelcontextprotocol/sdk/types.js";
import type { Backend } from "../catalog.js";
import { InFlight } from "../in-flight.js";
import { LIMITS } from "../limits.js";
import { boundedLines } from "./bounded-lines.js";
import { type ClientIdentity, Connection } from "./connection.js";
import { createServer } from "./server.js";

export interface Stdio {
  input: Readable;
  output: Writable;
  stop: AbortSignal;
  warn(error: unknown): void;
}

const ID = String.raw`"id"\s*:\s*(\d{1,15}|"[\w.:-]*")`;
const ID_AT_START = new RegExp(`^\\s*\\{[^{]*?${ID}`);
const ID_AT_END = new RegExp(`${ID}[^}]*\\}\\s*$`);

/** Serves one client until its input ends, and answers what it had asked by then. */
export async function serveStdio(open: () => Promise<Backend>, identity: ClientIdentity, stdio: Stdio): Promise<void> {
  const calls = new InFlight();
  let opened: Promise<Backend> | undefined;
  // A home that cannot be opened fails each call with its cause, where the user sees it, and is tried again.
  const backend = (): Promise<Backend> => {
    opened ??= open().catch((error) => {
      opened = undefined;
      throw error;
    });
    return opened;
  };
  const call: Backend["call"] = (...args) => calls.track(backend().then((ready) => ready.call(...args)));

  const refuse = (id: unknown, code: ErrorCode, message: string): void =>
    void transport.send({ jsonrpc: "2.0", id, error: { code, message } } as JSONRPCMessage);
  const input = boundedLines(LIMITS.httpBodyBytes, (start, end) => {
    const id = JSON.parse((ID_AT_START.exec(start) ?? ID_AT_END.exec(end))?.[1] ?? "null");
    refuse(id, ErrorCode.InvalidRequest, `too_large: the message is over ${LIMITS.httpBodyBytes} bytes. Send less.`);
  });
  const transport = new StdioServerTransport(input, stdio.output);
  transport.onerror = (error) =>
    error instanceof SyntaxError
      ? refuse(undefined, ErrorCode.ParseError, "A line is not JSON.")
      : refuse(undefined, ErrorCode.InvalidRequest, "A line is not a JSON-RPC message.");
  // Each answer that meets a full pipe waits for it to drain.
  stdio.output.setMaxListeners(0);

  const server = createServer(new Connection({ call }, identity), (poll) => {
    // A timer, since the node may be on another machine.
    const timer = setInterval(poll, LIMITS.mcpResourcePollMs);
    return () => clearInterval(timer);
  });
  // The store opens once the handshake is answered, so that the node syncs even before the first call.
  server.oninitialized = () => void backend().catch(stdio.warn);
  const ended = new Promise((resolve) => {
    input.on("end", resolve);
    stdio.input.on("error", resolve);
    stdio.output.on("error", resolve);
    stdio.stop.addEventListener("abort", resolve);
  });
  await server.connect(transport);
  stdio.input.pipe(input);
  await ended;

  stdio.input.unpipe(input);
  do {
    await calls.finished();
    await new Promise(setImmediate);
  } while (calls.size > 0);
  await server.close();
  await (await opened?.catch(() => undefined))?.close();
}
