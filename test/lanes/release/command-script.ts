// Every command with every flag. `commands.test.ts` fails if a release has one that is not used here.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import type { Json, RunOptions } from "../../../scripts/fleet/processes.js";
import { testCertificates } from "../../support/certificates.js";
import { testEmbedder } from "../../support/embedder.js";
import { type TestHome, tempDir } from "../../support/processes.js";
import { SITUATION } from "./agent-script.js";
import type { Build } from "./builds.js";
import { homeOf, runningFleet } from "./homes.js";
import type { Transcript } from "./transcript.js";

/** Each command's flags, and the words that may follow it. */
export type Commands = Map<string, { flags: string[]; next: string[] }>;

const FILTERS = "--about tour --by lead --tag a --kind memory --since 3650d --until 2999-01-01 --pinned".split(" ");
const CONTENT = ["--tag", "a,b", "--pin", "--at", new Date().toISOString(), "--expires", "30d", "--meta", '{"n": 1}'];

/** Runs commands as "lead" in a folder of its own, and writes them into the transcript. */
class Shell {
  readonly cwd = tempDir();
  private keys = 0;

  constructor(
    private readonly commands: Commands,
    private readonly transcript: Transcript,
    readonly home: TestHome,
  ) {}

  on(home: TestHome): Shell {
    return new Shell(this.commands, this.transcript, home);
  }

  file(name: string, content: string): string {
    writeFileSync(join(this.cwd, name), content);
    return join(this.cwd, name);
  }

  /** The JSON of a command that must succeed. It also gets those of the usual flags that it takes. */
  run = async (command: string, ...args: string[]): Promise<Json> => {
    const usual = [["--key", `key-${this.keys++}`], ["--allow-secret"], ["--fresh"], ["--purpose", "a check"]];
    const added = usual.filter(([flag]) => this.commands.get(command).flags.includes(flag)).flat();
    const { exit, output } = await this.attempt(command, [...args, ...added, "--json"]);
    if (exit !== 0) throw new Error(`${command} exited ${exit} in ${this.home.cli}: ${JSON.stringify(output)}`);
    return output;
  };

  async attempt(command: string, args: string[], options: RunOptions = {}) {
    const words = [...command.split(" "), ...args];
    const ran = await this.home.run(words, { cwd: this.cwd, env: { FLEETMEM_AGENT: "lead" }, ...options });
    const output = args.includes("--json") && ran.stdout ? ran.json : ran.stdout;
    return this.transcript.add(command, args, { exit: ran.code, output });
  }

  note(command: string, args: string[], answer: unknown): void {
    this.transcript.add(command, args, answer);
  }

  async serve(...args: string[]) {
    const { child, output, exited, stop, ...ready } = await this.home.serve(...args);
    return { ...this.transcript.add("serve", args, ready), stop };
  }
}

async function memories(shell: Shell): Promise<void> {
  const { run } = shell;
  const identity = ["--agent", "lead", "--workspace", "ops", "--session", "tour", "--subject", "tour"];
  const { id, version } = await run(
    "remember",
    "Staging needs the VPN too.",
    ...CONTENT,
    ...identity,
    "--home",
    shell.home.dir,
  );
  await run("revise", id, "Staging needs a key too.", "--base", version, ...CONTENT);
  await run(
    "recall",
    "staging",
    "--limit",
    "3",
    "--budget",
    "2000",
    "--mode",
    "text",
    "--explain",
    "--also",
    "personal",
    ...FILTERS,
  );
  await run("list", ...FILTERS);
  await run("list", "--after", (await run("list", "--limit", "1")).next);
  await run("export", ...FILTERS);
  await run("export", "notes", "--format", "markdown", "--all");
  await run("revise", id, "--no-pin", "--local");
  await run("get", id, "--also", "personal");
  await run("history", id);
  await run("forget", id);
  await run("restore", id);
  await run("forget", "--about", "tour", "--purge", "--dry-run");
  const csv = shell.file("facts.csv", "text,date\nThe office moved.,03/02/2024\n");
  await run(
    "import",
    csv,
    "--format",
    "csv",
    "--dry-run",
    "--date-order",
    "dmy",
    "--timezone",
    "Europe/Berlin",
    "--encoding",
    "utf-8",
  );
  await run("workspace set", "scratch", "--local", "--governor", "lead", "--decider", "architect");
  await run("workspace set", "scratch", "--no-local");
  await run("workspace list");
  await shell.attempt("remember", ["-", "--json"], { input: "From standard input.\n" });
  await shell.attempt("remember", ["Nobody wrote this.", "--json"], { env: { FLEETMEM_AGENT: undefined } });
  await shell.attempt("get", ["0123456789ab", "--json"]);
  await shell.attempt("list", ["--help"]);
}

async function state(shell: Shell): Promise<void> {
  const { run } = shell;
  const path = "plan.md";
  mkdirSync(join(shell.cwd, "state"));
  shell.file("state/plan.md", "# Plan\n");
  await run("state init", "--governor", "lead", "--template", "ops", "--from", "state", "--decider", "architect");
  const [first] = (await run("state list", "--prefix", "plan", "--owner", "lead", "--since", "1d")).documents;
  const opened = await run("state write", path, "# Plan B", "--base", first.version, "--owner", "lead", "--open");
  await run("state write", path, "# Plan C", "--base", opened.version, "--no-open");
  const { version: base } = await run("state append", path, "- More.");
  const propose = (text: string) =>
    run("state propose", path, text, "--reason", "Shorter", "--base", base, "--agent", "tester");
  const [accepted, declined] = [await propose("Plan"), await propose("P")];
  const [disputed] = (await run("state read", "now.md", path)).documents;
  expect(await shell.attempt("state read", [path, "--raw"])).toEqual({ exit: 0, output: "# Plan C\n- More." });
  await run("preflight", "--dir", ".", "--author", "lead", "--limit", "20");
  await run("brief", "--dir", ".", "--author", "lead", "--budget", "4000");
  await run("brief", "--hook", "claude-code");
  await run("state mirror", "mirror");
  const watching = shell.home.start(["state", "mirror", "watched", "--watch", "--json"], { cwd: shell.cwd });
  await expect.poll(() => watching.output.stderr).toContain("Watching");
  shell.note("state mirror", ["--watch"], (await watching.stop()).json);

  await run("state decline", declined.id);
  const current = await run("state accept", accepted.id, "--base", base);
  await shell.attempt("state write", [path, "Late", "--base", base, "--json"]);
  const moved = await run("state transfer", path, "tester", "--base", current.version);
  await run("state delete", path, "--base", moved.version);
  await run("state history", path);
  await run("state resolve", "now.md", "Task 120", "--base", disputed.version, "--owner", "lead");
  await run(
    "decide",
    "Time out after 5 minutes",
    "--rationale",
    "Faster",
    "--alternative",
    "Wait",
    "--supersedes",
    "DEC-002",
  );
  await run("decisions", "minutes", "--by", "lead", "--limit", "5");
  await run(
    "write-back",
    shell.file("done.json", JSON.stringify({ memories: [{ text: "It took a day.", subject: "tasks" }] })),
  );

  const { results } = await run(
    "obligations",
    "--agent",
    "planner",
    "--state",
    "diverged",
    "--limit",
    "5",
    "--receipts",
  );
  await run("obligations reconcile", results[0].id, "--note", "Looked at.", "--agent", "planner");
  await run("policy set", "wait", "--max-wait", "90s", "--for", "tester");
  await run("policy set", "fallback", "--tolerance", "1h");
  await run("policy show", "--for", "tester");
  await run("policy clear", "--for", "tester");
  await run("guard evaluate", shell.file("situation.json", JSON.stringify(SITUATION)));
}

async function applications(shell: Shell, commands: Commands): Promise<void> {
  const { run } = shell;
  const seat = ["--also", "personal", "--user", "Dana"];
  for (const client of commands.get("setup").next) await run("setup", client, "--dry-run");
  await run("setup", "claude-code", ...seat, "--dir", ".");
  await run("setup", "claude-code", "--dir", ".", "--remove");
  await run("setup", "cursor", "--global", "--dry-run");
  for (const name of commands.get("completion").next) await run("completion", name);
  expect(await shell.attempt("mcp", [...seat, "--about", "Dana"])).toMatchObject({ exit: 0 });
  const { id } = await run(
    "token create",
    "--agent",
    "ci",
    "--read-only",
    "--about",
    "Dana",
    "--expires",
    "1d",
    "--rate",
    "5",
  );
  await run("token list");
  await run("token revoke", id);
  expect((await shell.attempt("token create", ["--agent", "ci"])).output).toMatch(/^\S+\n$/);

  const keyFile = shell.file("embedder.key", "not-a-real-key");
  await run(
    "embeddings on",
    "--url",
    (await testEmbedder()).url,
    "--model",
    "toy",
    "--key-file",
    keyFile,
    "--background",
  );
  await run("embeddings run", "--retry");
  await run("embeddings off");
}

async function upkeep(shell: Shell): Promise<void> {
  const { run } = shell;
  await run("config set", "retention", "60d");
  await run("config get", "retention");
  const { results } = await run("config list");
  shell.note("config list", [], Object.fromEntries(results.map(({ key, value }: Json) => [key, value])));
  await run("gc", "--dry-run", "--force");
  await run("snapshot restore", (await run("snapshot create")).file);
  await run("snapshot list");
  await run("rebuild");
  await run("reseed");
  const { entries, next } = await run(
    "audit",
    "--by",
    "lead",
    "--about",
    "staging",
    "--since",
    "1d",
    "--until",
    "2999-01-01",
    "--limit",
    "1",
  );
  await run("audit", "--after", next);
  await run("audit", "--id", entries[0].id, "--workspace", "ops");
  await run("audit", "--bundle", "bundle.jsonl");
  await run("verify");
  const { fleet } = await run("status", "--check", "--watch");
  await run("verify", "--bundle", "bundle.jsonl", "--against", "bundle.jsonl", "--fleet", fleet);
  await run("key export", "edge.key");
  await run("snapshot create", "monday.db");
  await run("doctor");
}

async function fleet(edge: Shell, build: Build, { hub: hubHome, served, address }: Json, store: string): Promise<void> {
  const [hub, newcomer] = [edge.on(hubHome), edge.on(homeOf(build))];
  await hub.run("dashboard", "--agent", "lead", "--read-only", "--url", served.api, "--print");
  await hub.run("invite", "--read-only", "--agent", "ci");
  const { token } = await hub.run(
    "invite",
    "--workspace",
    "ops",
    "--agents",
    "ci,lead",
    "--admin",
    "--address",
    address,
    "--expires",
    "1h",
  );
  await newcomer.run("join", token, "--name", "ci", "--keep-local", "personal");
  await hub.run("members");
  await hub.run("status");
  await edge.run("link list");
  await edge.run("link move", address, address);
  await edge.run("link remove", address);
  await edge.run("link add", address);
  await edge.run("sync");
  await hub.run("revoke", "ci", "--keep", "laptop");
  await newcomer.attempt("sync", ["--json"]);

  const member = await edge.serve(
    "--api",
    "127.0.0.1:0",
    "--listen",
    "127.0.0.1:0",
    "--quorum-writes",
    "2",
    "--quorum-peers",
    address,
  );
  await edge.run("status");
  const { file } = await hub.run("key export", "hub.key");
  await Promise.all([member.stop(), served.stop()]);
  await edge.attempt("remember", ["Too few have this.", "--json"]);
  await edge.attempt("list", ["--fresh", "--json"]);
  await hub.run("store copy", store);
  await hub.run("status", "--store", store);

  const { cert, key } = await testCertificates();
  const tls = ["--tls-cert", edge.file("tls.crt", cert), "--tls-key", edge.file("tls.key", key)];
  const names = ["--advertise", address, "--allow-host", "localhost"];
  await edge.on(homeOf(build)).serve("--recover", file, "--log-level", "warn", ...names, ...tls);
}

/** `store` is an empty PostgreSQL database. */
export async function runCommandScript(build: Build, commands: Commands, transcript: Transcript, store: string) {
  const running = await runningFleet(build);
  const shell = new Shell(commands, transcript, running.edge);
  await memories(shell);
  await state(shell);
  await applications(shell, commands);
  await upkeep(shell);
  await fleet(shell, build, running, store);
}
