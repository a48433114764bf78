import { type ChildProcess, fork } from "node:child_process";
import { join } from "node:path";
import { LIMITS } from "../../../limits.js";
import type { Embedder } from "./embedder.js";
import type { ModelAnswer, ModelRequest } from "./model-process.js";
import { findRuntime } from "./runtime.js";

/** Runs a model in a child process: unlike a thread, one can be stopped when it hangs, and its crash takes nothing along. */
export class LocalModel implements Embedder {
  private child: ChildProcess | undefined;
  private isLoaded = false;
  private requests = 0;
  private readonly waiting = new Map<number, (answer: ModelAnswer) => void>();

  constructor(
    private readonly model: string,
    private readonly dir: string,
  ) {}

  /** A one-shot command always finds the model cold, and would otherwise never use it. */
  queryDeadlineMs(): number {
    return this.isLoaded ? LIMITS.queryEmbeddingMs : LIMITS.modelLoadMs;
  }

  async embed(texts: readonly string[], signal: AbortSignal): Promise<unknown[]> {
    const request: ModelRequest = { id: ++this.requests, texts };
    const child = this.child ?? this.start();
    const stop = (): void => this.close();
    signal.addEventListener("abort", stop);
    const answer = await new Promise<ModelAnswer>((resolve) => {
      this.waiting.set(request.id, resolve);
      child.send(request);
    });
    this.waiting.delete(request.id);
    signal.removeEventListener("abort", stop);
    if ("error" in answer) throw new Error(`The model ${this.model} failed: ${answer.error}`);
    this.isLoaded = true;
    return answer.vectors;
  }

  close(): void {
    this.child?.kill("SIGKILL");
    this.forget("it was stopped");
  }

  private start(): ChildProcess {
    const runtime = findRuntime(this.dir);
    if (!runtime) throw new Error("The runtime for local models is not installed. Run: fleetmem embeddings on");
    const child = fork(
      new URL("./model-process.js", import.meta.url),
      [runtime, this.model, join(this.dir, "models")],
      {
        serialization: "advanced",
        stdio: ["ignore", "ignore", "ignore", "ipc"],
        // The parent's own options, such as --eval or --inspect, are not meant for the child.
        execArgv: [],
      },
    );
    child.on("message", (answer: ModelAnswer) => this.waiting.get(answer.id)?.(answer));
    child.on("error", (error) => child === this.child && this.forget(error.message));
    child.on("exit", (code, signal) => child === this.child && this.forget(`its process ended with ${signal ?? code}`));
    // Whoever waits for an answer holds a deadline's timer, and that keeps this process alive.
    child.unref();
    child.channel?.unref();
    this.child = child;
    return child;
  }

  private forget(error: string): void {
    this.child = undefined;
    this.isLoaded = false;
    for (const [id, settle] of this.waiting) settle({ id, error });
  }
}
