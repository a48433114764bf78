// All that an agent can do, with every field, on the edge of `runningFleet`. The library, the thin client and the HTTP
// routes each run it.
import { expect } from "vitest";
import type { Json } from "../../../scripts/fleet/processes.js";

/** Gives the result, or `{error}`. */
export type Send = (operation: string, input: Json, agent: string) => Promise<Json>;

const FRESH = { fresh: true, purpose: "a check" };
const FILTERS = {
  about: "tour",
  by: "lead",
  tag: ["a"],
  kind: "memory",
  since: "3650d",
  until: "2999-01-01",
  pinned: true,
  ...FRESH,
};
const CONTENT = {
  tags: ["a"],
  pin: true,
  at: new Date(Date.now() - 60_000).toISOString(),
  expires: "30d",
  meta: { n: 1 },
};

export const SITUATION = {
  peer: "hub",
  available: false,
  lastRecallEpoch: 955,
  nowEpoch: 1000,
  policy: "FALLBACK",
  toleranceSec: 60,
  maxWaitSec: 30,
};

export async function runAgentScript(send: Send): Promise<void> {
  let keys = 0;
  const call = async (operation: string, input = {}, agent = "lead") => {
    const result = await send(operation, input, agent);
    expect(result.error, operation).toBeUndefined();
    return result;
  };
  const write = (operation: string, input: object, agent?: string) =>
    call(operation, { session: "tour", key: `key-${keys++}`, ...input }, agent);
  const writeText = (operation: string, input: object, agent?: string) =>
    write(operation, { allowSecret: true, ...input }, agent);
  const refused = async (code: string, operation: string, input: object, agent = "lead") =>
    expect((await send(operation, input, agent)).error?.code, operation).toBe(code);
  const versionOf = async (path: string) => (await call("stateList", { prefix: path })).documents[0].version;

  const memory = await writeText("remember", {
    text: "Staging needs the VPN too.",
    subject: "tour",
    similar: true,
    ...CONTENT,
  });
  const { id } = memory;
  await writeText("revise", { id, text: "Staging needs a key too.", base: memory.version, ...CONTENT });
  await call("get", { id, also: ["personal"], ...FRESH });
  await call("history", { id, ...FRESH });
  await call("list", FILTERS);
  await call("list", { limit: 100, after: (await call("list", { limit: 1 })).next });
  await call("recall", {
    query: "staging",
    limit: 5,
    budget: 2000,
    mode: "text",
    explain: true,
    also: ["personal"],
    ...FILTERS,
  });
  await call("export", FILTERS);
  await call("export", { after: (await call("export", { limit: 1 })).next });
  await call("import", {
    records: [{ text: "Imported." }, {}],
    subject: "tour",
    session: "tour",
    dryRun: false,
    allowSecret: true,
  });
  await write("forget", { id });
  await write("forget", { id: (await write("restore", { id })).id, purge: true });
  await write("forgetAbout", { about: "tour", purge: true, dryRun: true });
  await call("changes", { after: "0", kind: "memory", limit: 50 });

  const path = "plans/q3.md";
  await writeText("stateInit", {
    governor: "lead",
    deciders: ["architect"],
    template: "ops",
    documents: [{ path, text: "# Q3", owner: "lead", open: true }],
  });
  await writeText("stateWrite", { path, text: "# Q3, again", base: await versionOf(path), owner: "lead", open: true });
  const { version: base } = await writeText("stateAppend", { path, text: "- One more." }, "tester");
  const propose = (text: string) => writeText("statePropose", { path, text, base, reason: "Shorter" }, "tester");
  const [accepted, declined] = [await propose("Q3"), await propose("3")];
  await call("stateRead", { paths: [path], ...FRESH });
  await call("stateRead", { paths: ["now.md"] });
  await call("stateList", { prefix: "plans/", owner: "lead", since: "1d", ...FRESH });
  await call("stateList", { after: (await call("stateList", { limit: 1 })).next });
  await call("preflight", { limit: 20 });
  await call("brief", { budget: 4000, purpose: "start" });
  await write("stateDecline", { id: declined.id });
  const current = await write("stateAccept", { id: accepted.id, base });
  const moved = await write("stateTransfer", { path, owner: "tester", base: current.version });
  await write("stateDelete", { path, base: moved.version });
  await call("stateHistory", { path, ...FRESH });
  await writeText("stateResolve", {
    path: "now.md",
    text: "Task 120",
    base: await versionOf("now.md"),
    owner: "lead",
    open: false,
  });
  await writeText("decide", {
    decision: "Time out after 5 minutes",
    rationale: "Faster",
    alternatives: ["Wait"],
    supersedes: ["DEC-002"],
  });
  await call("decisions", { query: "minutes", by: "lead", ...FRESH });
  await call("decisions", { after: (await call("decisions", { limit: 1 })).next });
  await writeText("writeBack", {
    documents: [{ path: "done.md", text: "Task 119" }],
    decisions: [{ decision: "Ship it", rationale: "It is done" }],
    memories: [{ text: "Task 119 took a day.", subject: "tasks" }],
  });

  const { results } = await call("obligations", { state: "diverged", limit: 5, receipts: true }, "planner");
  await call("reconcile", { id: results[0].id, note: "Looked at." }, "planner");
  await call("policyShow", { for: "lead" });
  await call("guardEvaluate", SITUATION);
  await call("workspaceList");
  await call("status");

  const session = "tour";
  await refused("not_found", "get", { id: "0123456789ab" });
  await refused("invalid_input", "list", { since: "some day" });
  await refused("identity_required", "remember", { text: "About nobody.", session });
  await refused("key_reused", "remember", { text: "Another text.", subject: "tour", key: "key-0", session });
  await refused("stale_base", "stateWrite", { path: "now.md", text: "Late", base, session });
  await refused("not_owner", "stateDelete", { path: "now.md", session }, "tester");
}
