import { systemEnvironment } from "../../../src/environment.js";
import { as, testNode } from "../../support/nodes.js";
import { testHome } from "../../support/processes.js";

/** A home with a `serve` process, and a second way in for the test's own calls. */
function machine(host: string) {
  const home = testHome({ FLEETMEM_AGENT: undefined });
  const node = testNode({ home: home.dir, machine: { ...systemEnvironment().machine, host }, worker: false });
  return { home, as: (agent: string, caller = {}) => as(node, { agent, ...caller }) };
}

export async function startFleet() {
  const [hub, laptop, runner] = [machine("hub"), machine("laptop"), machine("ci-runner")];
  const served = await hub.home.serve();
  for (const [edge, name] of [
    [laptop, "laptop"],
    [runner, "ci-runner"],
  ] as const) {
    await edge.as("lead").join({ token: (await hub.as("lead").invite({})).token, name });
  }
  const [laptopProcess, runnerProcess] = await Promise.all([laptop.home.serve(), runner.home.serve()]);
  return {
    hub: { ...hub, served },
    laptop: { ...laptop, served: laptopProcess },
    runner: { ...runner, served: runnerProcess },
  };
}

export type Fleet = Awaited<ReturnType<typeof startFleet>>;

export const PLAN = "active/release.md";
export const plan = (day: string) =>
  `# Release 4.2\n\n**Ship on ${day}.**\n\n## Before\n\n- Freeze \`main\`\n- Migrate the orders table\n- Rehearse the rollback\n\n## Who\n\n| Step | Agent | Environment | Verification | Rollback |\n|---|---|---|---|---|\n| Build | builder | staging | automatic | none |\n| Approve | lead | production | checklist | rehearsed |\n\n## Log\n\n`;

/** Stops the runner, and has it and the hub edit one document and one memory apart. It then syncs once. */
export async function diverge({ hub, runner }: Fleet) {
  await hub.as("lead").workspaceSet({ name: "ops", governor: "lead" });
  const { version: base } = await hub
    .as("lead")
    .stateWrite({ path: PLAN, text: plan("Monday"), owner: "pm", open: true });
  const { id } = await hub.as("builder").remember({ text: "The staging database is Postgres 15." });
  await runner.served.stop();
  await runner.as("pm").sync({});
  await runner.as("pm", { local: true }).stateWrite({ path: PLAN, text: plan("Thursday"), base });
  await runner.as("tester", { local: true }).revise({ id, text: "The staging database is Postgres 16." });
  await hub.as("lead").stateWrite({ path: PLAN, text: plan("Tuesday"), base });
  await hub.as("builder").revise({ id, text: "The staging database is Postgres 17." });
  await runner.as("pm").sync({});
  return { id };
}

/** Something for every view. */
export async function fill({ hub, laptop }: Fleet) {
  const memories = [
    ["builder", "staging", "Deploys to staging need the VPN.", "deploy"],
    ["tester", "checkout", "The checkout test fails when the clock is within a minute of midnight UTC.", "flaky"],
    ["architect", "billing", "Invoices are immutable once sent. A correction is a credit note.", "rule"],
    ["builder", "production", "A production deploy takes twelve minutes, most of it the canary.", "deploy"],
    ["pm", "vendor", "PENDING REPLY to the payment vendor about the new rate limits", "vendor"],
  ];
  for (const [agent, subject, text, tag] of memories) {
    await laptop.as(agent).remember({ subject, text, tags: [tag], pin: tag === "rule" });
  }
  await hub.as("pm", { workspace: "research" }).remember({ text: "Most trials end in the first week." });
  const builder = hub.as("builder");
  await builder.remember({ subject: "queue", text: "The job queue runs on Redis 6.", at: "2026-01-05" });
  await hub.as("pm", { session: "run-2" }).remember({ subject: "queue", text: "The job queue now runs on Redis 7." });
  await builder.forget({ id: (await builder.remember({ text: "Fridays are fine for a deploy." })).id });
  await builder.workspacePersonal({});
  await builder.episodeAdd({
    asked: "Why is the deploy slow?",
    answered: "The canary waits ten minutes before it widens.",
  });
  const tasks = [];
  for (const title of ["Rehearse the rollback", "Migrate the orders table", "Write the release notes"])
    tasks.push((await hub.as("lead").taskAdd({ title, tags: ["release"], after: tasks.slice(1) })).id);
  await builder.taskClaim({ id: tasks[0] });
  await builder.taskDone({ id: tasks[0], result: "It took four minutes." });
  await builder.taskClaim({ id: tasks[1] });
  await hub.as("lead").send({ text: "Is the migration safe to run twice?", to: ["builder"], needsReply: true });
  const architect = hub.as("architect");
  const first = await architect.decide({ decision: "Queue jobs in Redis.", rationale: "It is already deployed." });
  await architect.decide({ decision: "Deploy on weekdays only.", rationale: "Support is staffed then." });
  await architect.decide({
    decision: "Queue jobs in Postgres.",
    rationale: "A job and its order must commit together.",
    alternatives: ["An outbox in front of Redis", "Kafka"],
    supersedes: [first.label],
  });
  await architect.stateWrite({ path: "active/risks.md", text: "# Risks\n\n- The orders table has no replica.\n" });
  await hub.as("tester").statePropose({
    path: "active/risks.md",
    text: "# Risks\n\n- The orders table has no replica.\n- The rollback has never been rehearsed.\n",
    reason: "Found while reading the runbook.",
  });
}
