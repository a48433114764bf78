import { existsSync, realpathSync, renameSync, rmdirSync, rmSync, writeFileSync } from "node:fs";
import { createServer, type Server, type Socket } from "node:net";
import { dirname, join } from "node:path";
import type { Uses } from "../call/parts.js";
import type { Backend } from "../catalog.js";
import type { Cancel } from "../clock.js";
import { asFleetmemError } from "../errors.js";
import { InFlight } from "../in-flight.js";
import { LIMITS } from "../limits.js";
import { createSocketFolder } from "../store/socket-folder.js";
import type { Job } from "../worker/worker.js";
import { type Address, addressFileOf, readAddress } from "./address.js";
import { ACCEPTED, type Answer, conditionsOf, isForResident, type Request } from "./protocol.js";

interface ResidentNode {
  callUnwatched: Backend["call"];
  parts: Uses<"clock" | "home" | "store">;
}

/** Commands work without a resident, so nothing that fails here is worth a report. */
function quietly(work: () => void): void {
  try {
    work();
  } catch {}
}

function removeSocket(socket: string): void {
  quietly(() => {
    rmSync(socket, { force: true });
    rmdirSync(dirname(socket));
  });
}

/** Makes calls for the home's one-shot commands and hooks, for as long as this process is the worker. */
export class Resident implements Job {
  private listening: { server: Server; address: Address } | undefined;
  private cancel: Cancel | undefined;
  private readonly unheard = new Set<Socket>();
  private readonly calls = new InFlight();

  constructor(private readonly node: ResidentNode) {}

  tick(): void {
    // Windows has no sockets that a folder keeps private.
    if (process.platform === "win32") return;
    this.cancel?.();
    this.cancel = this.node.parts.clock.after(LIMITS.residentDelayMs, () => this.keepListening(), { background: true });
  }

  async stop(): Promise<void> {
    this.cancel?.();
    this.stopListening();
    for (const socket of this.unheard) socket.destroy();
    await this.calls.finished();
  }

  private keepListening(): void {
    const { home } = this.node.parts;
    const named = readAddress(home)?.socket;
    // Temporary folders get swept, and another process may have been the worker while this one was suspended.
    if (named && named === this.listening?.address.socket && existsSync(named)) return;
    this.stopListening();
    if (named) removeSocket(named);
    quietly(() => this.listen());
  }

  private listen(): void {
    const { home } = this.node.parts;
    const realHome = realpathSync.native(home.dir);
    const address: Address = { version: 1, home: realHome, socket: join(createSocketFolder(), "socket") };
    const conditions = conditionsOf(realHome);
    const server = createServer((socket) => this.hear(socket, conditions)).on("error", () => {});
    this.listening = { server: server.listen(address.socket).unref(), address };
    // Nothing is flushed: after a power cut there is no resident.
    const draft = `${addressFileOf(home)}.draft`;
    writeFileSync(draft, JSON.stringify(address), { mode: 0o600 });
    renameSync(draft, addressFileOf(home));
  }

  private stopListening(): void {
    if (!this.listening) return;
    const { server, address } = this.listening;
    const { home } = this.node.parts;
    this.listening = undefined;
    if (readAddress(home)?.socket === address.socket) quietly(() => rmSync(addressFileOf(home)));
    server.close();
    removeSocket(address.socket);
  }

  private hear(socket: Socket, conditions: string): void {
    let line = "";
    this.unheard.add(socket);
    socket.on("error", () => {}).on("close", () => this.unheard.delete(socket));
    socket.setEncoding("utf8").on("data", (text: string) => {
      line += text;
      if (!text.endsWith("\n") || !this.unheard.delete(socket)) return;
      this.calls.track(this.answer(socket, line, conditions)).then(
        (answer) => socket.end(answer ? JSON.stringify(answer) : ""),
        () => socket.destroy(),
      );
    });
  }

  private async answer(socket: Socket, line: string, conditions: string): Promise<Answer | undefined> {
    const request: Request = JSON.parse(line);
    const { clock, store } = this.node.parts;
    const { name, input, caller } = request;
    if (request.conditions !== conditions || clock.now() > request.untilMs || !isForResident(name, input)) return;
    store.requireCurrent();
    socket.write(ACCEPTED);
    try {
      return { result: await this.node.callUnwatched(name, input, caller) };
    } catch (thrown) {
      const error = asFleetmemError(thrown);
      // The fault may be this process's alone. If not, the command shows its stack.
      return error.code === "internal" ? undefined : { error: error.toJSON(), toolHint: error.toolHint };
    }
  }
}
