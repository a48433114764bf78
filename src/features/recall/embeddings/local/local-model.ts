import { spawn } from "node:child_process";
import { createRequire } from "node:module";
import type { Socket } from "node:net";
import { dirname } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout } from "node:timers/promises";
import { LIMITS } from "../../../../limits.js";
import { type Embedder, EmbedderHung } from "../embedder.js";
import { usageOf } from "../families.js";
import { dial, type ModelAnswer, type ModelRequest, readAddress } from "./address.js";
import type { ModelSource } from "./model-files.js";

const DIAL_EVERY_MS = 20;

export interface LocalOptions extends ModelSource {
  home: string;
  idleMs: number;
}

/** One connection, and the requests that wait on it. They get no answer if it closes. */
interface Line {
  pid: number;
  socket: Socket;
  waiting: Map<number, (answer?: ModelAnswer) => void>;
}

/**
 * The way to the home's model process, which it starts if there is none. Unlike a thread, a process is shared, can be
 * stopped when it hangs, and takes nothing along when it crashes.
 */
export class LocalModel implements Embedder {
  private line: Promise<Line> | undefined;
  private requests = 0;
  private isLoaded = false;
  /** When this process last started the model's, which may not have written its address yet. */
  private startedAt: number | undefined;

  constructor(private readonly options: LocalOptions) {}

  /** A one-shot command often finds the model cold, and would otherwise never use it. */
  loadingMs(): number {
    if (this.isLoaded) return 0;
    const startedAt = this.startedAt ?? readAddress(this.options.home)?.startedAt ?? 0;
    return Math.max(0, LIMITS.modelLoadMs - Math.abs(Date.now() - startedAt));
  }

  isCold(): boolean {
    return !this.isLoaded && (!readAddress(this.options.home) || this.loadingMs() > 0);
  }

  async embed(texts: readonly string[], signal: AbortSignal): Promise<unknown[]> {
    // The process may have left just as it was asked.
    const answer = (await this.ask(texts, signal)) ?? (await this.ask(texts, signal));
    const failed = (cause: string): Error => new Error(`The model ${this.options.model} failed. ${cause}`);
    if (!answer) throw failed("Its process ended.");
    if ("error" in answer) throw failed(answer.error);
    this.isLoaded = true;
    return answer.vectors.map((vector) => new Float32Array(Uint8Array.from(Buffer.from(vector, "base64")).buffer));
  }

  close(): void {
    this.line?.then(
      ({ socket }) => socket.destroy(),
      () => {},
    );
  }

  private async ask(texts: readonly string[], signal: AbortSignal): Promise<ModelAnswer | undefined> {
    signal.throwIfAborted();
    this.line ??= this.connect(signal).catch((error: unknown) => {
      this.line = undefined;
      throw error;
    });
    const line = await this.line;
    signal.throwIfAborted();
    if (line.socket.destroyed) return undefined;
    const { model, dir } = this.options;
    const request: ModelRequest = { id: ++this.requests, model, dir, pooling: usageOf(model).pooling, texts };
    const abort = (): void => {
      if (signal.reason instanceof EmbedderHung) this.kill(line);
      line.waiting.get(request.id)?.();
    };
    signal.addEventListener("abort", abort);
    const answer = await new Promise<ModelAnswer | undefined>((resolve) => {
      line.waiting.set(request.id, resolve);
      line.socket.write(`${JSON.stringify(request)}\n`);
    });
    line.waiting.delete(request.id);
    signal.removeEventListener("abort", abort);
    return answer;
  }

  /** While its socket is open the process lives, so its id is nobody else's. */
  private kill({ pid, socket }: Line): void {
    if (socket.destroyed) return;
    try {
      process.kill(pid, "SIGKILL");
    } catch {
      // It has ended meanwhile.
    }
    socket.destroy();
  }

  private async connect(signal: AbortSignal): Promise<Line> {
    const { address, socket } = (await dial(this.options.home)) ?? (await this.start(signal));
    const line: Line = { pid: address.pid, socket, waiting: new Map() };
    createInterface(socket)
      .on("line", (text) => {
        const answer = JSON.parse(text) as ModelAnswer;
        line.waiting.get(answer.id)?.(answer);
      })
      .on("error", () => socket.destroy());
    socket.on("close", () => {
      this.line = undefined;
      this.isLoaded = false;
      this.startedAt = undefined;
      for (const settle of line.waiting.values()) settle();
    });
    // Whoever waits for an answer holds a deadline's timer, and that keeps this process alive.
    socket.unref();
    return line;
  }

  private async start(signal: AbortSignal): Promise<NonNullable<Awaited<ReturnType<typeof dial>>>> {
    const { home, idleMs } = this.options;
    const script = createRequire(import.meta.url).resolve("#model-process");
    const options = { cwd: dirname(script), detached: true, stdio: "ignore", windowsHide: true } as const;
    const child = spawn(process.execPath, [script, home, String(idleMs)], options);
    this.startedAt = Date.now();
    let failure: string | undefined;
    child.on("error", (error) => (failure = error.message));
    // It ends with 0 if another was quicker.
    child.on("exit", (code, by) => (failure = code === 0 ? undefined : `it ended with ${by ?? code}`));
    child.unref();
    while (!failure) {
      await setTimeout(DIAL_EVERY_MS, undefined, { signal, ref: false });
      const reached = await dial(home);
      if (reached) return reached;
    }
    throw new Error(`The model's process did not start: ${failure}.`);
  }
}
