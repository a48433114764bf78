import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { as, joined, listen, testNode } from "../support/nodes.js";
import { tempDir, testHome } from "../support/processes.js";

const CODES = "\x1b]0;title\x07\x1b[2J\u009b31m\rover\b";
// Names refuse control characters, but may hold the one that reverses the text after it.
const named = (name: string) => `${name}\u202egnp`;
const hostile = (word: string) => `${named(word)} ${CODES} end`;
const OBEYED = /[^\P{Cc}\n\t]|\u202e/u;

test("escape codes in stored text stay text in every command that prints it", async () => {
  const hub = testNode();
  const port = await listen(hub);
  const node = await joined(hub, named("edge"));
  const [agent, workspace] = [named("builder"), named("ops")];
  const owner = as(node, { agent, workspace, session: named("run"), subject: named("staging") });
  const { id } = await owner.remember({ text: hostile("first"), tags: [hostile("tag")], meta: { [CODES]: CODES } });
  await owner.revise({ id, text: hostile("PENDING REPLY memory") });
  const path = "plan.md";
  const { version } = await owner.stateWrite({ path, text: hostile("draft") });
  await owner.stateWrite({ path, text: hostile("document"), base: version });
  await as(node, { workspace }).statePropose({ path, text: hostile("proposal"), reason: hostile("reason") });
  await owner.decide({ decision: hostile("decision"), rationale: hostile("why"), alternatives: [hostile("other")] });
  await owner.tokenCreate({ agent });
  await owner.policySet({ policy: "fallback", tolerance: "1h" });
  await owner.sync();
  await port.stop();
  await owner.recall({ query: "memory", fresh: true, purpose: hostile("purpose") });
  await owner.episodeAdd({ asked: hostile("asked"), files: [hostile("file")] });

  // Some commands write exact bytes to a pipe, so each is told that it has a terminal, one without colours.
  const preload = join(tempDir(), "terminal.cjs");
  writeFileSync(preload, "Object.assign(process.stdout, { isTTY: true, hasColors: () => false });");
  const env = { FLEETMEM_AGENT: agent, FLEETMEM_WORKSPACE: workspace, NODE_OPTIONS: `--require "${preload}"` };
  const home = testHome(env, node.parts.home.dir);
  const shown = {
    "recall memory --explain": "memory",
    "recall memory --json": "memory",
    list: "memory",
    [`get ${id}`]: "memory",
    [`history ${id}`]: "first",
    export: "memory",
    "export --format markdown": "memory",
    "state list": "builder",
    "state read plan.md": "proposal",
    "state read plan.md --raw": "document",
    "state history plan.md": "builder",
    [`state write plan.md new --base ${version}`]: "document",
    decisions: "why",
    obligations: "purpose",
    preflight: "memory",
    brief: "memory",
    sessions: "asked",
    audit: "builder",
    status: "edge",
    members: "edge",
    "workspace list": "ops",
    "token list": "builder",
  };
  for (const [line, word] of Object.entries(shown)) {
    const { stdout, stderr } = await home.run([...line.split(" "), "--local"], { cwd: tempDir() });
    expect.soft(stdout + stderr, line).not.toMatch(OBEYED);
    expect.soft(stdout + stderr, line).toContain(word);
  }
});
