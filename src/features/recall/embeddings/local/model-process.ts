// The one process of a home that holds a local model. Its arguments are the home and how long it may be idle, in ms.
import { once } from "node:events";
import { rmSync } from "node:fs";
import { createServer, type Socket } from "node:net";
import { basename, join } from "node:path";
import { createInterface } from "node:readline";
import { setImmediate } from "node:timers/promises";
import pLimit from "p-limit";
import { messageOf } from "../../../../errors.js";
import { createSocketFolder } from "../../../../store/socket-folder.js";
import { writeWhole } from "../../../../store/whole-file.js";
import { type Address, addressFileOf, dial, type ModelAnswer, type ModelRequest, readAddress } from "./address.js";
import { filesOf } from "./model-files.js";
import type { OnnxModel } from "./onnx-model.js";

const WATCH_MS = 500;

const [home = "", idleMs] = process.argv.slice(2);
const inTurn = pLimit(1);
let held: { weights: string; model: OnnxModel } | undefined;
let busy = 0;
let usedAt = performance.now();

async function embed(request: ModelRequest, text: string): Promise<string> {
  const files = await filesOf(request);
  if (held?.weights !== files.weights) {
    const last = held;
    held = undefined;
    await last?.model.release();
    held = { weights: files.weights, model: await (await import("./onnx-model.js")).OnnxModel.load(files) };
  }
  return Buffer.from((await held.model.embed(text, request.pooling)).buffer).toString("base64");
}

async function answer(request: ModelRequest, socket: Socket): Promise<ModelAnswer> {
  const vectors: string[] = [];
  busy++;
  try {
    // Each text waits for its own turn, so a query gets in between those of a batch.
    for (const text of request.texts) {
      if (vectors.length > 0) await setImmediate();
      if (!socket.destroyed) vectors.push(await inTurn(embed, request, text));
    }
    return { id: request.id, vectors };
  } catch (error) {
    return { id: request.id, error: messageOf(error) };
  } finally {
    busy--;
    usedAt = performance.now();
  }
}

function serve(socket: Socket): void {
  createInterface(socket)
    .on("line", async (line) => socket.write(`${JSON.stringify(await answer(JSON.parse(line), socket))}\n`))
    .on("error", () => socket.destroy());
}

if (await dial(home)) process.exit();
const folder = createSocketFolder();
const socket = process.platform === "win32" ? `\\\\.\\pipe\\${basename(folder)}` : join(folder, "model");
const isNamed = (): boolean => readAddress(home)?.socket === socket;
process.on("exit", () => {
  if (isNamed()) rmSync(addressFileOf(home), { force: true });
  rmSync(folder, { recursive: true, force: true });
});
process.on("SIGTERM", () => process.exit());
await once(createServer(serve).listen(socket), "listening");

// Of several that start together, the last to write the file stays. The others see that, or that the home is gone.
if (await dial(home)) process.exit();
const address: Address = { pid: process.pid, socket, startedAt: Date.now() };
writeWhole(addressFileOf(home), JSON.stringify(address));
setInterval(() => {
  if (!isNamed() || (busy === 0 && performance.now() - usedAt > Number(idleMs))) process.exit();
}, WATCH_MS);
