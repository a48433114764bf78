// Federation: three nodes with a quorum of two and no central server, against one central store.
// Progress goes to standard error. The last line of standard output is the verdict, and every field of it is measured.
import { isDeepStrictEqual, parseArgs } from "node:util";
import { type CliHome, serveMesh } from "./fleet/home.js";
import type { McpAgent } from "./fleet/mcp-client.js";
import type { Json, Served } from "./fleet/processes.js";
import { eventually, type NewHome, onStage } from "./fleet/stage.js";

const CONVERGENCE_MS = 90_000;
const WORKSPACE = "federation";

const SERVICES = ["billing", "search", "checkout", "mailer", "gateway", "ledger", "thumbnails"];
const TROUBLES = ["times out", "leaks memory", "drops connections", "retries forever", "serves stale prices"];
const CAUSES = ["the cache is cold", "a certificate rotates", "the queue backs up"];

interface Fact {
  memory: { text: string; subject: string; key: string; at: string };
  query: string;
}

/** Facts share most of their words, so that an answer is a ranking. A key gives a fact one id in both stores. */
function factOf(index: number): Fact {
  const [service, trouble, cause] = [SERVICES, TROUBLES, CAUSES].map((words) => words[index % words.length]);
  const ticket = `INC${4000 + index}`;
  const at = new Date(Date.UTC(2026, 0, 1, index)).toISOString();
  return {
    memory: { text: `${ticket}: ${service} ${trouble} when ${cause}.`, subject: String(service), key: ticket, at },
    query: `what happened to ${service} in ${ticket}?`,
  };
}

const verdict = {
  scenario: 4,
  pass: false,
  writes_ok: 0,
  converged_node1: 0,
  converged_node2: 0,
  probe_one_peer_down: "not run",
  probe_both_peers_down: "not run",
  reasons: [] as string[],
};

function check(holds: boolean, claim: string): void {
  console.error(`${holds ? "ok  " : "FAIL"} ${claim}`);
  if (!holds) verdict.reasons.push(claim);
}

function connect(home: CliHome, agent: string): Promise<McpAgent> {
  return home.mcp("--agent", agent, "--workspace", WORKSPACE, "--session", "scenario");
}

/** How many of the writes were confirmed on at least `copies` nodes. */
async function writeAll(agent: McpAgent, facts: readonly Fact[], copies: number): Promise<number> {
  let confirmed = 0;
  for (const { memory } of facts) {
    const { isError, data } = await agent.call("remember", memory);
    if (!isError && data.created && data.copies >= copies) confirmed++;
  }
  return confirmed;
}

async function askAll(agent: McpAgent, facts: readonly Fact[]): Promise<Json[][]> {
  const answers: Json[][] = [];
  for (const { query } of facts) {
    const { results } = await agent.data("recall", { query });
    answers.push(results.map(({ id, text, subject, agent: by, at }: Json) => ({ id, text, subject, by, at })));
  }
  return answers;
}

async function countRecalled(agent: McpAgent, facts: readonly Fact[]): Promise<number> {
  const answers = await askAll(agent, facts);
  return facts.filter(({ memory }, index) => answers[index]?.some(({ text }) => text === memory.text)).length;
}

/** One write over HTTP and one over MCP. Returns the HTTP status. */
async function probe(served: Served, token: string, agent: McpAgent, when: string, expected: number): Promise<string> {
  const response = await fetch(`${served.api}/v1/workspaces/${WORKSPACE}/memories`, {
    method: "POST",
    headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
    body: JSON.stringify({ text: `An HTTP probe with ${when}.`, subject: "probe", session: "scenario" }),
  });
  const overHttp = ((await response.json()) as Json).error?.code ?? "confirmed";
  const called = await agent.call("remember", { text: `An MCP probe with ${when}.`, subject: "probe" });
  const overMcp = called.isError ? called.data.error.code : "confirmed";
  const outcome = expected === 201 ? "confirmed" : "quorum_not_met";
  check(
    response.status === expected && overHttp === outcome,
    `with ${when}, a write over HTTP is ${response.status} ${overHttp} (expected: ${expected} ${outcome})`,
  );
  check(overMcp === outcome, `with ${when}, a write over MCP is ${overMcp} (expected: ${outcome})`);
  return String(response.status);
}

/** The central store's agents have no copy of their own: they are thin clients of its API. */
async function centralAnswers(newHome: NewHome, facts: readonly Fact[]): Promise<Json[][]> {
  const central = newHome("central");
  const { api } = await central.serve();
  const thinClient = async (agent: string): Promise<McpAgent> => {
    const { token } = await central.json("token", "create", "--agent", agent);
    return connect(newHome(agent, { FLEETMEM_URL: api, FLEETMEM_TOKEN: token }), agent);
  };
  const written = await writeAll(await thinClient("writer"), facts, 1);
  check(written === facts.length, `the central store took ${written} of ${facts.length} writes`);
  return askAll(await thinClient("reader"), facts);
}

async function play(newHome: NewHome, writes: number): Promise<void> {
  const facts = Array.from({ length: writes }, (_, index) => factOf(index));
  const homes = [newHome("node-1"), newHome("node-2"), newHome("node-3")] as const;
  const [node1, node2, node3] = (await serveMesh(homes, 2)) as [Served, Served, Served];
  const [writer, reader] = await Promise.all([connect(homes[0], "writer"), connect(homes[1], "reader")]);

  verdict.writes_ok = await writeAll(writer, facts, 2);
  check(verdict.writes_ok === writes, `node 1 confirmed ${verdict.writes_ok} of ${writes} writes on two nodes`);

  const startedAt = Date.now();
  let digests: unknown[] = [];
  await eventually(CONVERGENCE_MS, async () => {
    verdict.converged_node1 = await countRecalled(writer, facts);
    verdict.converged_node2 = await countRecalled(reader, facts);
    digests = await Promise.all(homes.map((home) => home.digest(WORKSPACE)));
    return Math.min(verdict.converged_node1, verdict.converged_node2) === writes && new Set(digests).size === 1;
  });
  const after = `after ${((Date.now() - startedAt) / 1000).toFixed(1)} s`;
  check(verdict.converged_node1 === writes, `node 1 recalls ${verdict.converged_node1} of ${writes} ${after}`);
  check(verdict.converged_node2 === writes, `node 2 recalls ${verdict.converged_node2} of ${writes} ${after}`);
  check(new Set(digests).size === 1, `the three nodes show ${new Set(digests).size} distinct digest(s)`);

  const [federated, central] = [await askAll(reader, facts), await centralAnswers(newHome, facts)];
  const same = federated.filter((answer, index) => isDeepStrictEqual(answer, central[index])).length;
  check(same === writes, `node 2 and the central store rank ${same} of ${writes} answers alike`);

  const { token } = await homes[0].json("token", "create", "--agent", "prober");
  await node3.stop("SIGKILL");
  verdict.probe_one_peer_down = await probe(node1, token, writer, "one peer down", 201);
  process.kill(reader.pid, "SIGKILL");
  await node2.stop("SIGKILL");
  verdict.probe_both_peers_down = await probe(node1, token, writer, "both peers down", 503);
}

try {
  const writes = Number(parseArgs({ options: { writes: { type: "string", default: "50" } } }).values.writes);
  if (!Number.isInteger(writes) || writes < 1) throw new Error("--writes takes a whole number from 1 up.");
  await onStage((newHome) => play(newHome, writes));
} catch (error) {
  check(false, `it stopped early: ${error instanceof Error ? error.message : error}`);
}
verdict.pass = verdict.reasons.length === 0;
console.log(JSON.stringify(verdict));
process.exitCode = verdict.pass ? 0 : 1;
