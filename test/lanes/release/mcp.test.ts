// A model that calls a release's tools keeps working. They come from its own tools/list.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { describe, expect, onTestFinished, test } from "vitest";
import type { Json } from "../../../scripts/fleet/processes.js";
import { type Build, CURRENT, RELEASES } from "./builds.js";
import { runningApi } from "./homes.js";
import { Transcript } from "./transcript.js";

/** Also uses the fields that the schemas leave out and docs/mcp.md names. */
async function tour(build: Build) {
  const transcript = new Transcript();
  const { edge, url, tokens } = await runningApi(build);
  const lead = await edge.mcp("--agent", "lead", "--also", "personal", "--user", "Dana");
  const planner = await edge.mcp("--agent", "planner");
  const call = async (tool: string, args: Json = {}, agent = lead) => {
    const result = transcript.add(tool, Object.keys(args), await agent.call(tool, args));
    expect(result.isError, `${tool}: ${result.text}`).toBe(false);
    return result.data;
  };
  let keys = 0;
  const write = (tool: string, args: Json, agent = lead) => call(tool, { ...args, key: `key-${keys++}` }, agent);
  const content = { tags: ["a"], pin: true, at: new Date().toISOString(), expires: "30d", meta: { n: 1 } };

  const { id, version } = await write("remember", {
    text: "Staging needs the VPN too.",
    subject: "me",
    workspace: "ops",
    ...content,
  });
  await write("revise", { id, text: "Staging needs a key too.", base: version, ...content });
  const filters = {
    about: "Dana",
    tag: "a",
    since: "1d",
    by: "lead",
    kind: "memory",
    until: "2999-01-01",
    pinned: true,
  };
  await call("recall", {
    query: "staging",
    limit: 3,
    budget: 2000,
    mode: "text",
    fresh: true,
    purpose: "a check",
    ...filters,
  });
  await call("recall", { id, offset: 2 });
  await call("recall");
  await write("forget", { id });

  const path = "plan.md";
  const edit = (action: string, args: Json, agent = lead) => write("state_write", { action, ...args }, agent);
  await edit("write", { path, text: "# Plan", owner: "lead", open: true });
  await edit("append", { path, text: "- More." }, planner);
  const propose = (text: string) => edit("propose", { path, text, reason: "Shorter" }, planner);
  const [accepted, declined] = [await propose("Plan"), await propose("P")];
  const { documents } = await call("state_read", { paths: ["now.md", path], purpose: "a check" });
  await call("state_read", { path, fresh: false, offset: 1 });
  await call("state_read", { prefix: "p", owner: "lead", since: "1d" });
  await call("preflight");
  await edit("decline", { id: declined.id });
  await edit("accept", { id: accepted.id });
  await edit("transfer", { path, owner: "planner" });
  await edit("delete", { path });
  await edit("resolve", { path: "now.md", text: "Task 120", base: documents[0].version });
  await write("decide", {
    decision: "Time out after 5 minutes",
    rationale: "Faster",
    alternatives: ["Wait"],
    supersedes: ["DEC-002"],
  });
  await write("write_back", {
    documents: [{ path: "inbox.md", text: "- Done.", append: true }],
    decisions: [{ decision: "Ship it", rationale: "It is done" }],
    memories: [{ text: "Task 119 took a day.", subject: "tasks" }],
  });
  const [obligation] = (await edge.json("obligations", "--agent", "planner")).results;
  await call("reconcile", { id: obligation.id, note: "Looked at." }, planner);
  await call("status");
  transcript.add("a failure", [], await lead.call("forget", { id: "0123456789ab" }));

  const { resources } = transcript.add("resources/list", [], await lead.client.listResources());
  transcript.add(
    "resources/read",
    [],
    await lead.client.readResource({ uri: "fleetmem://workspaces/ops/documents/now.md" }),
  );
  await lead.client.subscribeResource({ uri: resources[0].uri });

  const remote = new Client({ name: "release-lane", version: "1.0.0" });
  const requestInit = { headers: { authorization: `Bearer ${tokens.lead}` } };
  await remote.connect(
    new StreamableHTTPClientTransport(new URL("/mcp?workspace=ops&also=personal&user=Dana", url), { requestInit }),
  );
  onTestFinished(() => remote.close());
  transcript.add("over HTTP", [], await remote.callTool({ name: "recall", arguments: { query: "desk" } }));

  const confined = await edge.mcp("--about", "Zoë", "--session", "chat", "--local");
  await call("recall", {}, confined);
  const toolsOf = async (client: Client) => (await client.listTools()).tools;
  return { transcript, offered: await Promise.all([lead.client, remote, confined.client].map(toolsOf)) };
}

/** Each field with its type and each of its choices, at any depth. */
function fieldsOf({ properties = {}, items, enum: choices = [], type }: Json, path: string): string[] {
  return [
    `${path}: ${type}`,
    ...choices.map((choice: string) => `${path} = ${choice}`),
    ...(items ? fieldsOf(items, `${path}[]`) : []),
    ...Object.entries(properties).flatMap(([name, field]) => fieldsOf(field, `${path}.${name}`)),
  ];
}

describe.each(RELEASES)("the MCP tools of $name", (release) => {
  test("every tool takes every field, and answers with the same fields", async () => {
    const [before, after] = [await tour(release), await tour(CURRENT)];
    before.transcript.expectToUse(
      before.offered[0].flatMap(({ name, inputSchema }) => [
        name,
        ...Object.keys(inputSchema.properties).map((field) => `${name} ${field}`),
      ]),
    );
    before.transcript.expectKeptBy(after.transcript);

    for (const [seat, tools] of before.offered.entries()) {
      for (const { name, inputSchema } of tools) {
        const now = after.offered[seat].find((tool) => tool.name === name)?.inputSchema;
        expect(fieldsOf(now ?? {}, name)).toEqual(expect.arrayContaining(fieldsOf(inputSchema, name)));
        expect(inputSchema.required ?? [], name).toEqual(expect.arrayContaining(now.required ?? []));
      }
    }
  });
});
