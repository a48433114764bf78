import type { Readable, Writable } from "node:stream";
import {
  deserializeMessage,
  ProtocolErrorCode as ErrorCode,
  type JSONRPCMessage,
  type Server,
  serializeMessage,
  type Transport,
} from "@modelcontextprotocol/server";
import { serveStdio as serveAnyRevision } from "@modelcontextprotocol/server/stdio";
import type { Backend } from "../catalog.js";
import { systemEnvironment } from "../environment.js";
import { InFlight } from "../in-flight.js";
import { LIMITS } from "../limits.js";
import { boundedLines } from "./bounded-lines.js";
import { type ClientIdentity, Connection } from "./connection.js";
import { DocumentChanges, listenedTo, type Watch } from "./document-changes.js";
import { HeldTasks } from "./held-tasks.js";
import { notifierOf } from "./resources.js";
import { createServer, type SessionFinder } from "./server.js";

export interface Stdio {
  input: Readable;
  output: Writable;
  stop: AbortSignal;
  warn(error: unknown): void;
  sessionOf?: SessionFinder | undefined;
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
  // The SDK's own transport ignores a line that is not JSON, and drops the calls under way when its input ends.
  const transport: Transport = {
    start: async () => {},
    send: (message) => new Promise((resolve) => stdio.output.write(serializeMessage(message), () => resolve())),
    close: async () => transport.onclose?.(),
  };

  const connection = new Connection({ call }, identity, new HeldTasks(systemEnvironment().clock));
  const watch: Watch = (poll) => {
    // A timer, since the node may be on another machine.
    const timer = setInterval(poll, LIMITS.mcpResourcePollMs);
    return () => clearInterval(timer);
  };
  let server: Server;
  // The store opens once the first request is answered, so that the node syncs even before the first call.
  const openSoon = (): void => void setImmediate(() => isEnded || backend().catch(stdio.warn));
  let isEnded = false;
  const served = serveAnyRevision(
    ({ era }) => {
      server = createServer(connection, watch, stdio.sessionOf);
      server.oninitialized = () => void backend().catch(stdio.warn);
      if (era === "modern") openSoon();
      return server;
    },
    { transport },
  );
  // The SDK answers `subscriptions/listen` itself, and passes on what a server then announces.
  const changes = new DocumentChanges(
    connection,
    watch,
    notifierOf(() => server),
  );
  const deliver = (message: JSONRPCMessage): void => {
    const uris = identity.about === undefined ? listenedTo(message) : undefined;
    const pass = (): void => transport.onmessage?.(message);
    if (uris) void changes.subscribe(uris).catch(stdio.warn).then(pass);
    else pass();
  };
  input.on("data", (line: Buffer) => {
    try {
      deliver(deserializeMessage(line.toString()));
    } catch (error) {
      if (error instanceof SyntaxError) refuse(undefined, ErrorCode.ParseError, "A line is not JSON.");
      else refuse(undefined, ErrorCode.InvalidRequest, "A line is not a JSON-RPC message.");
    }
  });
  const ended = new Promise((resolve) => {
    input.on("end", resolve);
    stdio.input.on("error", resolve);
    stdio.output.on("error", resolve);
    stdio.stop.addEventListener("abort", resolve);
  });
  stdio.input.pipe(input);
  await ended;

  stdio.input.unpipe(input);
  connection.waiting.isEnded = true;
  do {
    await calls.finished();
    await new Promise(setImmediate);
  } while (calls.size > 0);
  isEnded = true;
  connection.held?.close();
  changes.close();
  await served.close();
  await (await opened?.catch(() => undefined))?.close();
}
