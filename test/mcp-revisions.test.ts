import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { describe, expect, onTestFinished, test } from "vitest";
import { testApi } from "./support/api.js";
import { as, testNode } from "./support/nodes.js";
import { CLI, cleanEnv, testHome } from "./support/processes.js";

const URI = "fleetmem://workspaces/ops/documents/now.md";
const FACT = { text: "Staging deploys need the VPN.", subject: "staging" };

const TRANSPORTS = {
  async stdio(node) {
    const env = cleanEnv(testHome({}, node.parts.home.dir).env);
    return new StdioClientTransport({ command: process.execPath, args: [CLI, "mcp"], env });
  },
  async http(node) {
    const { url, bearer } = await testApi(node);
    const headers = { authorization: (await bearer()).authorization };
    return new StreamableHTTPClientTransport(new URL(`${url}/mcp`), { requestInit: { headers } });
  },
};

describe.each(Object.keys(TRANSPORTS))("over %s", (kind) => {
  async function connect(name, mode) {
    const node = testNode();
    const client = new Client({ name, version: "1" }, { versionNegotiation: { mode } });
    await client.connect(await TRANSPORTS[kind](node));
    onTestFinished(() => client.close());
    return { node, client };
  }

  test("a client of the 2026 revision calls tools, repeats one without harm, and hears of a document", async () => {
    const { node, client } = await connect("test", { pin: "2026-07-28" });
    expect(client.getInstructions()).toContain("recall");
    expect((await client.listTools()).tools.map(({ name }) => name)).toContain("brief");
    const remember = async () =>
      (await client.callTool({ name: "remember", arguments: FACT })).structuredContent.created;
    expect([await remember(), await remember()]).toEqual([true, false]);

    const updated = [];
    client.setNotificationHandler("notifications/resources/updated", ({ params }) => void updated.push(params.uri));
    await client.listen({ resourceSubscriptions: [URI] });
    for (const path of ["other.md", "now.md"]) await as(node).stateWrite({ path, text: "Shipping." });
    await expect.poll(() => updated).toEqual([URI]);
    expect((await client.readResource({ uri: URI })).contents[0].text).toBe("Shipping.");
  });

  test.each(["legacy", "auto"])("a client that would hide the text gets only that (%s)", async (mode) => {
    const { client } = await connect("codex-mcp-client", mode);
    const result = await client.callTool({ name: "remember", arguments: FACT });
    expect([result.content[0].text, result.structuredContent]).toEqual([
      expect.stringMatching(/^Remembered/),
      undefined,
    ]);
  });
});
