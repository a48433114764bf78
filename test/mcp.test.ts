import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { expect, onTestFinished, test } from "vitest";
import { LIMITS } from "../src/limits.js";
import { CLI, cleanEnv, tempDir, testHome } from "./support/processes.js";

async function connect(env, ...flags) {
  const client = new Client({ name: "test", version: "1" });
  await client.connect(
    new StdioClientTransport({ command: process.execPath, args: [CLI, "mcp", ...flags], env: cleanEnv(env) }),
  );
  onTestFinished(() => client.close());
  return client;
}

const remember = (text) => ({ name: "remember", arguments: { text, subject: "staging" } });
const request = (id, text) => JSON.stringify({ method: "tools/call", params: remember(text), jsonrpc: "2.0", id });

test("twenty calls at once on each of two connections are all kept, in a session each", async () => {
  const home = testHome();
  const clients = await Promise.all([connect(home.env), connect(home.env)]);
  const calls = clients.flatMap((client) =>
    Array.from({ length: 20 }, (_, n) => client.callTool(remember(`Fact ${n}.`))),
  );
  expect((await Promise.all(calls)).filter(({ isError }) => isError)).toEqual([]);
  const { results, total } = await home.json("list");
  expect([total, new Set(results.map(({ session }) => session)).size]).toEqual([40, 2]);
});

test("bad lines are answered, and the end of input ends the server once all is answered", async () => {
  const home = testHome();
  const lines = [
    "not json",
    "",
    "[1]",
    request(1, "x".repeat(LIMITS.httpBodyBytes + 1)),
    request(2, "One."),
    request(3, "Two."),
  ];
  const { code, stdout } = await home.run(["mcp"], { input: lines.join("\r\n") });
  const answers = stdout
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(code).toBe(0);
  expect(answers.map(({ id, error, result }) => [id, error?.code ?? result.structuredContent.created]).sort()).toEqual([
    [undefined, -32600],
    [undefined, -32700],
    [1, -32600],
    [2, true],
    [3, true],
  ]);
});

test("it does not start without its identity, and a home that cannot be opened is told to the model", async () => {
  const nameless = await testHome({ FLEETMEM_AGENT: undefined, FLEETMEM_WORKSPACE: "default" }).run(["mcp"]);
  expect(nameless).toMatchObject({ code: 2, stdout: "", stderr: expect.stringMatching(/agent, workspace/) });
  const file = join(tempDir(), "file");
  writeFileSync(file, "");
  const { code, stdout } = await testHome({}, file).run(["mcp"], { input: request(1, "One.") });
  expect([code, JSON.parse(stdout).result.content[0].text]).toEqual([0, expect.stringContaining(file)]);
});

test("with FLEETMEM_URL the command and the MCP server are thin clients, and keep their own limits", async () => {
  const hub = testHome();
  const [{ api }, { token, id }] = await Promise.all([hub.serve(), hub.json("token", "create", "--workspace", "ops")]);
  const sandbox = testHome({ FLEETMEM_URL: api, FLEETMEM_TOKEN: token }, join(tempDir(), "unused"));
  await sandbox.json("remember", "Bob needs the VPN.", "--subject", "bob");
  const client = await connect(sandbox.env, "--about", "staging");
  await client.callTool(remember("Deploys need the VPN."));
  const found = await client.callTool({ name: "recall", arguments: { query: "vpn" } });
  expect(found.structuredContent.results).toMatchObject([{ subject: "staging", agent: "builder" }]);
  expect(existsSync(sandbox.dir)).toBe(false);
  await hub.json("token", "revoke", id);
  expect(await sandbox.error("list")).toMatchObject({ code: "unauthenticated", exit: 4 });
});

test("--store is obeyed as FLEETMEM_STORE is, so no SQLite node appears in a PostgreSQL hub's home", async () => {
  const home = testHome();
  const { stdout } = await home.run(["mcp", "--store", `postgres:///hub?host=${tempDir()}`], {
    input: request(1, "One."),
  });
  expect(JSON.parse(stdout).result.isError).toBe(true);
  expect(existsSync(join(home.dir, "fleetmem.db"))).toBe(false);
});
