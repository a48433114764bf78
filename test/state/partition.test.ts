import { fork } from "node:child_process";
import { once } from "node:events";
import { expect, it, onTestFinished } from "vitest";
import { cleanEnv, tempDir, testHome } from "../support/processes.js";

const ROLES = ["pm", "strategist", "sentinel", "improver", "router", "evaluator", "lead"];
const AGENTS_PER_NODE = 13;

function startAgent(args: string[]) {
  const child = fork(new URL("./editing-agent.mjs", import.meta.url), args, {
    env: cleanEnv({ HOME: tempDir() }),
    execArgv: [],
  });
  const exited = once(child, "exit");
  onTestFinished(async () => void (child.kill("SIGKILL") && (await exited)));
  const answer = async () => {
    const [message] = await Promise.race([once(child, "message"), exited.then(() => [])]);
    if (!message) throw new Error(`The agent ${args[2]} ended early.`);
    return message;
  };
  const ready = answer();
  const edit = async (round: string) => {
    await ready;
    child.send(round);
    return answer();
  };
  return { edit };
}

it("loses no acknowledged edit of 39 agents on three nodes, through a partition", { timeout: 300_000 }, async () => {
  const homes = [testHome(), testHome(), testHome()];
  const [hub, ...edges] = homes;
  const { documents } = await hub.json("state", "init", "--governor", "lead", "--template", "ops");
  const served = await hub.serve();
  for (const [index, edge] of edges.entries()) {
    await edge.join(hub, `edge-${index}`);
    await edge.json("sync");
  }

  // Each owner and the governor run on every node, so that they meet in conflicts. The other agents only append.
  const agents = homes.flatMap((home, node) =>
    Array.from({ length: AGENTS_PER_NODE }, (_, index) => {
      const agent = ROLES[index] ?? `worker-${node}-${index}`;
      const owned = documents.filter(({ owner }) => agent === owner || agent === "lead").map(({ path }) => path);
      return startAgent([home.dir, agent, `${agent}@${node}`, ...owned]);
    }),
  );
  const round = async (name: string) => (await Promise.all(agents.map((agent) => agent.edit(name)))).flat();

  const acknowledged = await round("before");
  await served.stop("SIGKILL");
  acknowledged.push(...(await round("apart")));
  await hub.serve("--listen", served.listen);
  acknowledged.push(...(await round("after")));
  expect(acknowledged).toHaveLength(3 * (39 + 3 * 14));

  for (const edge of [...edges, edges[0]]) await edge.json("sync");
  const [state, ...others] = await Promise.all(homes.map(async (home) => (await home.json("state", "list")).documents));
  expect(others).toEqual([state, state]);
  expect(state.filter(({ conflicts }) => conflicts.length > 0)).toHaveLength(7);

  // Every writer kept the text that it read, so no edit may be left to the history alone.
  const kept = new Map(
    state.map(({ path, text, conflicts }) => [
      path,
      [text, ...conflicts.map((other) => other.text)].join("\n").split("\n"),
    ]),
  );
  expect(acknowledged.filter(({ path, line }) => !kept.get(path).includes(line))).toEqual([]);
});
