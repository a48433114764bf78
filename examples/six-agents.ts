// Six scripted agents on three nodes take one task from a request to its result, through a hub outage.
// Each agent is a real MCP client on a `fleetmem mcp` process of its own. docs/state.md outlines the story.
import assert from "node:assert/strict";
import type { CliHome } from "../scripts/fleet/home.js";
import type { Json } from "../scripts/fleet/processes.js";
import { type NewHome, onStage, waitFor } from "../scripts/fleet/stage.js";
import { Agent, shell, step } from "./narration.js";

const NOW = "active/now.md";
const PLAN = "tasks/118/plan.md";
const LIMITS = "research/gateway-limits.md";
const LOG = "tasks/118/log.md";

/** The timeout that a text names. */
const seconds = (text: string): number => Number(/(\d+) s\b/.exec(text)?.[1]);

async function setUp(hub: CliHome): Promise<void> {
  const as = ["--agent", "dispatcher", "--workspace", "ops", "--session", "setup"];
  await shell("hub", hub, ["state", "init", "--governor", "dispatcher", "--decider", "archivist", ...as]);
  await shell("hub", hub, ["state", "write", NOW, "Nothing is in progress.", ...as]);
}

async function play(newHome: NewHome): Promise<void> {
  const [hub, workshop, lab] = [newHome("hub"), newHome("workshop"), newHome("lab")];
  const inStep = (): Promise<void> =>
    waitFor("the nodes to agree", async () => {
      const digests = await Promise.all([hub, workshop, lab].map((home) => home.digest("ops")));
      return new Set(digests).size === 1;
    });

  step("Set up three nodes and the shared state.");
  const served = await hub.serve();
  await setUp(hub);
  await workshop.join(hub, "workshop");
  await lab.join(hub, "lab");
  const [dispatcher, archivist, builder, runtime, researcher, verifier] = await Promise.all([
    Agent.on(hub, "dispatcher"),
    Agent.on(lab, "archivist"),
    Agent.on(workshop, "builder"),
    Agent.on(workshop, "runtime"),
    Agent.on(hub, "researcher"),
    Agent.on(lab, "verifier"),
  ]);
  await inStep();

  step("The verifier asks for help. The dispatcher adds a task, and one that waits for it.");
  const request = "Checkout calls to the payment gateway time out.";
  await verifier.call("message", { action: "send", to: ["dispatcher"], text: request, needsReply: true });
  const [asked] = (await dispatcher.call("message", { action: "wait" })).events;
  const fix = await dispatcher.call("task", { action: "add", title: "Fix the checkout timeouts", detail: asked.text });
  await dispatcher.call("task", { action: "add", title: "Verify the fix", after: [fix.id], for: "verifier" });
  await dispatcher.call("write_back", {
    documents: [
      { path: NOW, text: `Task 118: ${asked.text}`, base: (await dispatcher.read([NOW]))[0].version },
      { path: LOG, text: "# Task 118", owner: "archivist", open: true },
    ],
  });
  await dispatcher.call("message", { action: "send", id: asked.id, text: "That is task 118 now." });
  await inStep();

  step("The builder claims the task, so nobody else can.");
  await builder.call("task", { action: "claim" });
  await researcher.refused("task", { action: "claim", id: fix.id });

  step("The researcher and the builder each write a document of their own.");
  const finding = await researcher.write("write", LIMITS, "The gateway drops a call after 30 s.");
  await inStep();
  await builder.call("preflight");
  const [, limits] = await builder.read([NOW, LIMITS]);
  const firstPlan = await builder.write("write", PLAN, `Time out after ${seconds(limits.text) - 5} s, then retry.`);
  await inStep();

  step("The hub's server goes down. Every node works on, and the runtime is told that its copy may be stale.");
  await served.stop("SIGKILL");
  await researcher.write("write", LIMITS, "Correction: in production the gateway drops a call after 15 s.", finding);
  const stale = await runtime.call("state_read", { paths: [PLAN, LIMITS], purpose: "deploy task 118" });
  assert.equal(stale.guard.verdict, "USE_STALE_FALLBACK");
  await runtime.write("append", LOG, `- Deployed with a timeout of ${seconds(stale.documents[0].text)} s.`);

  step("The hub returns. The stale read runs again by itself, and the difference leads the runtime's preflight.");
  await hub.serve("--listen", served.listen);
  const staleRead = async (): Promise<Json> => {
    const { results } = await workshop.json("obligations", "--agent", "runtime", "--workspace", "ops");
    return results.find(({ purpose }: Json) => purpose === "deploy task 118");
  };
  await inStep();
  await waitFor("the obligation to be checked", async () => (await staleRead()).state !== "pending");
  const obligation = await staleRead();
  assert.equal(obligation.state, "diverged");
  await runtime.call("preflight");

  step("The plan is the builder's, so the runtime proposes a change. Then it deploys again and reconciles.");
  const [corrected] = await runtime.read([LIMITS]);
  const newPlan = `Time out after ${seconds(corrected.text) - 5} s, then retry.`;
  await runtime.refused("state_write", { action: "write", path: PLAN, text: newPlan, base: firstPlan.version });
  await runtime.write("propose", PLAN, newPlan);
  const [proposal] = (await builder.call("state_read", { paths: [PLAN] })).proposals;
  await builder.call("state_write", { action: "accept", id: proposal.id });
  await runtime.write("append", LOG, `- Deployed with a timeout of ${seconds(newPlan)} s.`);
  await runtime.call("reconcile", { id: obligation.id, note: "Deployed again within the corrected limit." });
  assert.equal((await staleRead()).state, "closed");
  await builder.call("task", { action: "done", id: fix.id, result: newPlan });
  await inStep();

  step("The second task is now ready. The verifier checks the work, and the archivist records it in one write.");
  const { task: check } = await verifier.call("task", { action: "claim" });
  const [plan, limit] = await verifier.read([PLAN, LIMITS]);
  assert(seconds(plan.text) < seconds(limit.text));
  await verifier.write("append", LOG, "- Verified: the timeout is within the gateway's limit.");
  await verifier.call("task", { action: "done", id: check.id, result: "Verified." });
  await inStep();
  const [log] = await archivist.read([LOG]);
  await archivist.call("write_back", {
    documents: [{ path: LOG, text: `${log.text}\n- Closed.`, base: log.version }],
    decisions: [
      {
        decision: `The checkout timeout is ${seconds(plan.text)} s.`,
        rationale: `In production the gateway drops a call after ${seconds(limit.text)} s.`,
      },
    ],
    memories: [{ text: "The gateway's limit is lower in production than its manual says.", subject: "gateway" }],
  });
  await dispatcher.write("write", NOW, "Nothing is in progress.", (await dispatcher.read([NOW]))[0]);

  step("Later, on another node, an agent asks why.");
  await inStep();
  const { results } = await researcher.call("recall", { query: "why is the checkout timeout 10 s?", limit: 1 });
  assert.equal(results[0].kind, "decision");
}

await onStage(play);
console.log("\nDone. The processes are stopped and the temporary folder is gone.");
