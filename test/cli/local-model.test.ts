import { once } from "node:events";
import { existsSync, readFileSync, statSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { tempDir, testHome } from "../support/processes.js";
import { TOY_FILES, writeToyModel } from "../support/toy-model.js";

const CAR = "The automobile broke down.";
const addressOf = ({ dir }) => JSON.parse(readFileSync(join(dir, "embedder-1.json"), "utf8"));

/** An orphan that has ended may stay in the process table, so it is asked for by its socket. */
const isServing = ({ socket }) => existsSync(socket);

async function withModel() {
  const home = testHome();
  await home.json("remember", CAR);
  await home.json("remember", "A physician visits on Mondays.");
  const folder = writeToyModel(join(tempDir(), "toy"));
  const on = await home.run(["embeddings", "on", "--model", "toy", "--json"], { cwd: dirname(folder) });
  expect(on.json, on.stderr).toMatchObject({ provider: "local", model: folder, pending: 0 });
  return home;
}

/** On a busy machine a command may give up on the model, and says so. */
const findsByMeaning = (home) => expect.poll(async () => (await home.json("recall", "car")).results[0]?.text).toBe(CAR);

async function testHub() {
  const asked = [];
  const server = createServer(({ url }, response) => {
    asked.push(url);
    const file = TOY_FILES[url.replace(/^\/(acme|Xenova)\/[\w-]+\/resolve\/main\//, "")];
    response.writeHead(file ? 200 : 404).end(file);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return { asked, env: { HF_ENDPOINT: `http://127.0.0.1:${server.address().port}` } };
}

test("a model from a folder serves every process of the home from one, over a private socket", async () => {
  const home = await withModel();
  const address = addressOf(home);
  const clients = await Promise.all([home.mcp(), home.mcp()]);
  for (const client of clients) {
    await expect.poll(async () => (await client.data("recall", { query: "car" })).results[0]?.text).toBe(CAR);
  }
  await findsByMeaning(home);
  expect(addressOf(home)).toEqual(address);
  expect(statSync(dirname(address.socket)).mode & 0o077).toBe(0);
});

test("a process that was killed is started again, and leaves when idle", async () => {
  const home = await withModel();
  await home.json("config", "set", "embeddings.idle", "3s");
  const killed = addressOf(home);
  process.kill(killed.pid, "SIGKILL");
  await findsByMeaning(home);
  const started = addressOf(home);
  expect(started.pid).not.toBe(killed.pid);
  await expect.poll(() => isServing(started)).toBe(false);
  expect(existsSync(join(home.dir, "embedder-1.json"))).toBe(false);
});

test("while the model hangs, a write still gets similar memories, by their words", async () => {
  const home = await withModel();
  const { pid } = addressOf(home);
  process.kill(pid, "SIGSTOP");
  onTestFinished(() => void process.kill(pid, "SIGKILL"));
  expect((await home.json("remember", "The automobile broke again.", "--similar")).similar).toMatchObject([
    { text: CAR },
  ]);
  expect(await home.json("recall", "automobile")).toMatchObject({
    mode: "text",
    notice: expect.stringContaining("did not answer"),
  });
});

test("a model is downloaded once, and then needs no network", async () => {
  const { asked, env } = await testHub();
  const home = testHome(env);
  await home.json("remember", CAR);
  await home.json("embeddings", "on", "--model", "acme/toy");
  process.kill(addressOf(home).pid, "SIGKILL");
  asked.length = 0;
  await findsByMeaning(home);
  expect(asked).toEqual([]);
  for (const [model, cause] of [
    ["nobody/nothing", "answered 404"],
    ["acme/../../toy", "neither a name"],
    [tempDir(), "The folder has no tokenizer.json"],
  ]) {
    expect((await home.error("embeddings", "on", "--model", model)).message).toContain(cause);
  }
  await findsByMeaning(home);
});

test("setup turns the model on, unless told not to, or it was turned off, or it cannot be fetched", async () => {
  const { env } = await testHub();
  const setUp = async (home, ...flags) => {
    const { notes } = await home.json("setup", "cursor", "--dir", tempDir(), ...flags);
    return [(await home.json("status")).embeddings.provider, notes.at(-2)];
  };
  const home = testHome(env);
  expect((await setUp(home, "--no-embeddings"))[0]).toBe("none");
  expect(await setUp(home)).toEqual(["local", expect.stringContaining("by meaning")]);
  await home.json("embeddings", "off");
  expect(await setUp(home)).toEqual(["none", expect.stringContaining("stay off")]);
  expect(await setUp(testHome())).toEqual(["none", expect.stringContaining("--model FOLDER")]);
});
