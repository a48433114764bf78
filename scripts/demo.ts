// A hub, two machines and an agent on each, as real processes and real MCP clients in a temporary folder.
import type { CliHome } from "./fleet/home.js";
import type { McpAgent } from "./fleet/mcp-client.js";
import { type NewHome, onStage, waitFor } from "./fleet/stage.js";

const VPN = "Staging deploys time out unless the VPN is up.";
const MIGRATION = "Run the orders migration before restarting the workers, or they crash on the old schema.";

let steps = 0;
const step = (title: string): void => console.log(`\n${++steps}. ${title}`);
const show = (text: string): void => console.log(text.trimEnd().replace(/^(?=.)/gm, "   "));

async function remember(name: string, agent: McpAgent, text: string, subject: string): Promise<void> {
  const saved = await agent.call("remember", { text, subject });
  if (saved.isError) throw new Error(saved.text);
  show(`${name} calls remember: ${text}\n  ${saved.text}`);
}

async function recall(name: string, agent: McpAgent, query: string, expected: string): Promise<void> {
  let answer = "";
  await waitFor(`${name} to recall "${expected}"`, async () => {
    const { text, data } = await agent.call("recall", { query, limit: 1 });
    answer = text;
    return data.results?.[0]?.text === expected;
  });
  show(`${name} calls recall: ${query}\n${answer.replace(/^/gm, "  ")}`);
}

async function join(home: CliHome, hub: CliHome, name: string): Promise<void> {
  const { token } = await hub.json("invite");
  const joined = await home.run(["join", token, "--name", name]);
  if (joined.code !== 0) throw new Error(joined.stderr);
  show(`${name}$ fleetmem join ${token.slice(0, 16)}… --name ${name}\n  ${joined.stdout.split("\n")[0]}`);
}

async function play(newHome: NewHome): Promise<void> {
  const [hub, laptop, ci] = [newHome("hub"), newHome("laptop"), newHome("ci")];
  const connect = (home: CliHome, agent: string): Promise<McpAgent> => home.mcp("--agent", agent, "--workspace", "ops");

  step("Start a hub.");
  const served = await hub.serve();
  show(`hub$ fleetmem serve --listen ${new URL(served.listen).host}`);

  step("Join two machines to it, each with a token from `fleetmem invite`.");
  await join(laptop, hub, "laptop");
  await join(ci, hub, "ci");

  step("Connect an agent to each over MCP. What one learns, the other recalls.");
  const builder = await connect(laptop, "builder");
  const tester = await connect(ci, "tester");
  await remember("builder (laptop)", builder, VPN, "staging");
  await recall("tester (ci)", tester, "why did the deploy time out?", VPN);

  step("The hub goes down, so both machines are offline. The tester works on.");
  await served.stop("SIGKILL");
  await builder.close();
  await remember("tester (ci)", tester, MIGRATION, "orders");
  await recall("tester (ci)", tester, "orders migration", MIGRATION);

  step("The hub returns while the laptop is off. The ci machine catches up by itself, and is switched off in turn.");
  await hub.serve("--listen", served.listen);
  await waitFor("the hub to get the write", async () => (await hub.digest("ops")) === (await ci.digest("ops")));
  await tester.close();

  step("The laptop wakes. Its agent recalls what was learned while it was away.");
  await recall("builder (laptop)", await connect(laptop, "builder"), "why do the workers crash?", MIGRATION);

  step("All three nodes hold the same records.");
  const digests = await Promise.all([hub, laptop, ci].map((home) => home.digest("ops")));
  if (new Set(digests).size !== 1) throw new Error(`The digests differ: ${digests.join(", ")}.`);
  show(`hub$ fleetmem status\n${(await hub.run(["status"])).stdout}`);
}

await onStage(play);
console.log("\nDone. The processes are stopped and the temporary folder is gone.");
