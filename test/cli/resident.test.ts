import { once } from "node:events";
import { chmodSync, cpSync, existsSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import Sqlite from "better-sqlite3";
import { expect, onTestFinished, test } from "vitest";
import { hookedProject } from "../support/hooks.js";
import { CLI, type TestHome, tempDir, testHome } from "../support/processes.js";

const VPN = "Deploys need the VPN.";

const addressFile = (home: TestHome) => join(home.dir, "resident.json");
const socketOf = (home: TestHome): string => JSON.parse(readFileSync(addressFile(home), "utf8")).socket;
const texts = async (home: TestHome) => (await home.json("list")).results.map(({ text }) => text);

/** A command that runs with this cannot open a node of its own. */
const NO_NODE = { NODE_OPTIONS: "--no-addons" };
const OWN_NODE_FAILED = /native addon/;

async function withResident(home: TestHome) {
  const served = await home.serve();
  await expect.poll(() => existsSync(addressFile(home))).toBe(true);
  return served;
}

/** Stands in the resident's place, and hands each request to `pass`. The command hears only that it was accepted. */
async function intercept(pass: (request: object) => Promise<unknown>) {
  const socket = join(tempDir(), "socket");
  const server = createServer((client) => {
    client.on("error", () => {});
    client.once("data", (line) => {
      client.write("\n");
      void pass(JSON.parse(String(line))).then(() => client.end());
    });
  });
  await once(server.listen(socket), "listening");
  onTestFinished(() => void server.close());
  return socket;
}

function send(socket: string, request: object | string): Promise<string> {
  const connection = connect(socket);
  connection.write(`${typeof request === "string" ? request : JSON.stringify(request)}\n`);
  return text(connection);
}

function pointAt(home: TestHome, socket: string) {
  writeFileSync(addressFile(home), JSON.stringify({ version: 1, home: realpathSync(home.dir), socket }));
}

test("a command prints the same through the resident as on its own node, failures included", async () => {
  const home = testHome();
  await home.json("remember", VPN, "--tag", "net", "--at", "2026-01-01");
  const commands = [
    ["recall", "how do I deploy?"],
    ["recall", "deploy", "--workspace", "opz"],
    ["recall", "deploy", "--limit", "many", "--json"],
    ["remember", VPN, "--tag", "net", "--at", "2026-01-01", "--json"],
    ["remember", "Gone.", "--replaces", "0123abcd"],
    ["list", "--json"],
  ];
  const printed = async (args: string[], env = {}) => {
    const { code, stdout, stderr } = await home.run(args, { env });
    return { code, stdout, stderr };
  };
  const alone: unknown[] = [];
  for (const args of commands) alone.push(await printed(args));
  await withResident(home);
  // On a busy machine a command may give up on the resident.
  for (const [index, args] of commands.entries()) await expect.poll(() => printed(args, NO_NODE)).toEqual(alone[index]);
});

test("hooks recall and store through the resident", async () => {
  const { home, context, hook, episodes } = hookedProject();
  await home.json("remember", "The invoice exporter times out after 45 seconds.");
  await withResident(home);
  const prompt = "When does the invoice exporter time out?";
  await expect.poll(() => context("prompt", { prompt }, { env: NO_NODE })).toContain("45 seconds");
  const ended = () => hook("stop", { last_assistant_message: "After 45 seconds." }, { env: NO_NODE }).then(episodes);
  await expect.poll(ended).toEqual([expect.stringContaining("Answered: After 45 seconds.")]);
});

test("an MCP server is the resident, and takes its socket with it", async () => {
  const home = testHome();
  const agent = await home.mcp();
  await expect.poll(() => existsSync(addressFile(home))).toBe(true);
  const folder = dirname(socketOf(home));
  await agent.close();
  await expect.poll(() => [existsSync(addressFile(home)), existsSync(folder)]).toEqual([false, false]);
});

test("a resident that is suspended or killed is passed over, and the next one clears up after it", async () => {
  const home = testHome();
  const served = await withResident(home);
  served.child.kill("SIGSTOP");
  const { id } = await home.json("remember", VPN);
  await home.json("forget", id);
  served.child.kill("SIGCONT");
  // The request still waits in the socket, and must not bring the memory back.
  expect(await send(socketOf(home), "not JSON")).toBe("");
  expect(await texts(home)).toEqual([]);

  const left = socketOf(home);
  await served.stop("SIGKILL");
  expect((await home.json("remember", VPN)).created).toBe(true);
  await home.serve();
  await expect.poll(() => existsSync(dirname(left))).toBe(false);
});

test("a write whose answer is lost is stored once", async () => {
  const home = testHome();
  const requests: object[] = [];
  await home.json("status");
  pointAt(home, await intercept(async (request) => requests.push(request)));
  const { id } = await home.json("remember", VPN);
  expect(await texts(home)).toEqual([VPN]);

  rmSync(addressFile(home));
  await withResident(home);
  const late = { ...requests[0], untilMs: Date.now() + 60_000 };
  expect(JSON.parse(await send(socketOf(home), late)).result).toMatchObject({ id, created: false });
  expect((await home.json("history", id)).versions).toHaveLength(1);
  expect(await send(socketOf(home), { ...late, name: "forget", input: { id } })).toBe("");
});

test("a hook keeps its turn while the database is locked, and the turn is stored once", async () => {
  const { home, turn, episodes } = hookedProject();
  await withResident(home);
  const db = new Sqlite(join(home.dir, "fleetmem.db"));
  db.exec("BEGIN IMMEDIATE");
  await turn("First.", "One.");
  db.close();
  await turn("Second.", "Two.");
  expect((await episodes()).map((text) => text.split("\n")[0]).sort()).toEqual(["Asked: First.", "Asked: Second."]);
});

test("the resident is not used by another build, time zone or home, for a fresh read, or in an open folder", async () => {
  const home = testHome();
  await withResident(home);
  const recall = async (from: TestHome, env = {}, ...more: string[]) =>
    (await from.run(["recall", "deploy", "--json", ...more], { env: { ...NO_NODE, ...env } })).stdout;
  await home.json("remember", VPN);
  await expect.poll(() => recall(home)).toContain(VPN);
  expect(await recall(home, { TZ: "Pacific/Chatham" })).toMatch(OWN_NODE_FAILED);
  expect(await recall(home, {}, "--fresh")).toMatch(OWN_NODE_FAILED);

  const copy = testHome();
  await copy.json("status");
  cpSync(addressFile(home), addressFile(copy));
  expect(await recall(copy)).toMatch(OWN_NODE_FAILED);

  const other = tempDir();
  cpSync(dirname(CLI), join(other, "dist"), { recursive: true, filter: (path) => !/\.cache$|\.wasm$/.test(path) });
  const launcher = join(other, "dist/cli.cjs");
  writeFileSync(launcher, readFileSync(launcher, "utf8").replace(/command-\w+\.js/g, "command-other.js"));
  const otherBuild = testHome({ NODE_PATH: join(dirname(CLI), "../node_modules") }, home.dir, launcher);
  expect(await recall(otherBuild)).toMatch(OWN_NODE_FAILED);

  const heard: object[] = [];
  const open = await intercept(async (request) => heard.push(request));
  chmodSync(dirname(open), 0o755);
  pointAt(copy, open);
  expect(await recall(copy)).toMatch(OWN_NODE_FAILED);
  expect(heard).toEqual([]);
});

test("a resident whose database was replaced answers nothing, and a swept socket comes back", async () => {
  const home = testHome();
  await withResident(home);
  const swept = socketOf(home);
  rmSync(dirname(swept), { recursive: true });
  await expect.poll(() => socketOf(home)).not.toBe(swept);
  await expect.poll(async () => (await home.run(["remember", VPN], { env: NO_NODE })).code).toBe(0);

  for (const suffix of ["", "-wal", "-shm"]) rmSync(join(home.dir, `fleetmem.db${suffix}`));
  expect(await texts(home)).toEqual([]);
});
