// A program that imports a release keeps working, on a home and as a thin client.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import type { Json } from "../../../scripts/fleet/processes.js";
import { testEmbedder } from "../../support/embedder.js";
import { tempDir } from "../../support/processes.js";
import { runAgentScript } from "./agent-script.js";
import { type Build, CURRENT, importFrom, RELEASES, readJson } from "./builds.js";
import { declaredIn, typeBreaks } from "./declarations.js";
import { homeOf, openWith, runningApi, runningFleet } from "./homes.js";
import { LEAD } from "./stored.js";
import { losses, Transcript } from "./transcript.js";

const asError = (error: Json) => ({ error: error.toJSON() });

/** A handle that writes each call into the transcript. */
function recording(handle: Json, transcript: Transcript): Json {
  const methods = Object.keys(handle).map((name) => [
    name,
    async (...args: unknown[]) => transcript.add(name, [], await handle[name](...args)),
  ]);
  const as = (identity: object) => {
    transcript.used.add("as");
    return recording(handle.as(identity), transcript);
  };
  return { ...Object.fromEntries(methods), as };
}

async function runOwnerScript(node: Json, other: Json, hubAddress: string): Promise<void> {
  const file = (name: string) => join(tempDir(), name);
  const notes = file("notes.md");
  writeFileSync(notes, "- The notes were imported.\n");
  await node.as({ ...LEAD, subject: "notes", user: "Dana" }).importFile(notes, { dryRun: false });
  await node.as(LEAD).workspaceSet({ name: "personal", local: true, governor: "lead", deciders: ["lead"] });
  await node.policySet({ policy: "fallback", tolerance: "1h", for: "tester" });
  await node.policyClear({ for: "tester" });
  await node.configSet({ key: "retention", value: "60d" });
  await node.configGet({ key: "retention" });
  await node.configList();
  await node.tokenRevoke({ id: (await node.tokenCreate({ agent: "ci", expires: "1d" })).id });
  await node.tokenList();
  await node.dashboardLink({ url: "http://127.0.0.1:7440", readOnly: true });
  await node.embeddingsOn({ url: (await testEmbedder()).url, model: "toy" });
  await node.embeddingsRun({ retry: true });
  await node.embeddingsOff();

  await node.sync();
  await node.linkList();
  await node.linkMove({ node: hubAddress, url: hubAddress });
  await node.linkRemove({ node: hubAddress });
  await node.linkAdd({ url: hubAddress });
  await node.reseed();
  await node.doctor();
  await node.snapshotRestore({ file: (await node.snapshotCreate()).file });
  await node.snapshotList();
  await node.gc({ force: true });
  await node.rebuild();
  await node.keyExport({ file: file("node.key") });
  const bundle = file("bundle.jsonl");
  await node.audit({ bundle });
  await node.audit({ workspace: "ops", limit: 5 });
  await node.verify({ against: bundle });

  const newcomer = await other.open();
  await newcomer.join({ token: (await other.hub.invite({ workspaces: ["ops"], expires: "1h" })).token, name: "ci" });
  await other.hub.members();
  await other.hub.revoke({ node: "ci" });
}

async function onAHome(build: Build) {
  const transcript = new Transcript();
  const { hub, edge, address } = await runningFleet(build);
  const open = async (home = tempDir()) => recording(await openWith(build, { home }), transcript);
  const node = await open(edge.dir);
  await node.as({ workspace: "ops" }).openLoops({ limit: 10 });
  await runAgentScript(async (operation, input, agent) =>
    node
      .as({ agent, workspace: "ops" })
      [operation](input)
      .catch((error: Json) => transcript.add(operation, [], asError(error))),
  );
  await runOwnerScript(node, { open, hub: await open(hub.dir) }, address);
  await node.close();
  return { transcript, methods: Object.keys(node) };
}

async function asThinClient(client: Build, server: Build) {
  const transcript = new Transcript();
  const { url, tokens } = await runningApi(server);
  await runAgentScript(async (operation, input, agent) => {
    const node = await openWith(client, { url, token: tokens[agent] });
    return transcript.add(operation, [], await node.as({ workspace: "ops" })[operation](input).catch(asError));
  });
  const thin = homeOf(client, { FLEETMEM_URL: url, FLEETMEM_TOKEN: tokens.lead, FLEETMEM_AGENT: "lead" });
  transcript.add("the command", [], await thin.json("remember", "From a thin command."));
  const mcp = await thin.mcp();
  transcript.add("the MCP server", [], await mcp.data("remember", { text: "From a thin server.", subject: "thin" }));
  transcript.add("the MCP server", [], await mcp.data("recall", { query: "thin" }));
  return transcript;
}

async function withFrameworks(build: Build) {
  const transcript = new Transcript();
  const node = await openWith(build, { home: tempDir() });
  const store = new (await importFrom(build, "./langgraph")).FleetmemStore(node.as(LEAD));
  await store.put(["users", "dana"], "diet", { note: "Allergic to peanuts." });
  transcript.add("get", [], await store.get(["users", "dana"], "diet"));
  transcript.add("search", [], await store.search(["users"], { query: "peanuts" }));
  transcript.add("listNamespaces", [], await store.listNamespaces());
  const { fleetmemTools, fleetmemInstructions } = await importFrom(build, "./ai");
  const seat = { agent: "helper", workspace: "ops", session: "chat" };
  const tools = transcript.add("fleetmemTools", [], fleetmemTools(node, seat));
  transcript.add("fleetmemInstructions", [], fleetmemInstructions(seat));
  expect(await tools.recall.execute({ query: "peanuts" })).toContain("Allergic");
  return transcript;
}

describe.each(RELEASES)("the library of $name", (release) => {
  const manifest = readJson(release.dir, "package.json");
  const entries = Object.keys(manifest.exports).filter((entry) => manifest.exports[entry].types);

  test("its entry points, exports and command are there", async () => {
    const { exports, bin } = manifest;
    expect(losses({ exports, bin }, readJson(CURRENT.dir, "package.json"))).toEqual([]);
    for (const entry of entries) {
      expect(losses(await importFrom(release, entry), await importFrom(CURRENT, entry), entry)).toEqual([]);
    }
  });

  test("its types take what they took, and give what they gave", () => {
    const [before, after] = [release, CURRENT].map((build) => declaredIn(build, entries));
    expect(before.get(". Handle.remember(0).text")).toMatchObject({ kinds: new Set(["string"]), flows: "in" });
    expect(before.get(". Handle.recall().results[].score")).toMatchObject({ kinds: new Set(["number"]), flows: "out" });
    expect([...before].filter(([path, { kinds }]) => path.includes("Handle") && kinds.has("generic"))).toEqual([]);
    expect(typeBreaks(before, after)).toEqual([]);
  });

  test("every method answers with the same fields", async () => {
    const { transcript, methods } = await onAHome(release);
    transcript.expectToUse(methods);
    transcript.expectKeptBy((await onAHome(CURRENT)).transcript);
  });

  test("its thin client works with this server, and this thin client with its server", async () => {
    const before = await asThinClient(release, release);
    before.expectKeptBy(await asThinClient(release, CURRENT));
    before.expectKeptBy(await asThinClient(CURRENT, release));
  });

  test("the LangGraph store and the AI SDK's tools answer alike", async () => {
    (await withFrameworks(release)).expectKeptBy(await withFrameworks(CURRENT));
  });
});
