import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync, symlinkSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { CLI, cleanEnv, tempDir } from "../../support/processes.js";

// Types the tutorial's commands, in order, and compares what each prints with the lines below it on the page.

const TUTORIAL = readFileSync("docs/tutorial.md", "utf8");
const PEER_PORT = ":7441";
const CTRL_C = "^C";
const ID = /\b[0-9a-f]{12}\b/g;

function stepsOf(page: string): { command: string; output: string }[] {
  return [...page.matchAll(/^```(\w*)\n(.*?)^```$/gms)].flatMap(([, language, block]) => {
    expect(language, "every block of the tutorial is typed").toBe("console");
    return block.split(/^\$ /m).flatMap((step) => {
      const [command, ...output] = step.split("\n");
      return step === "" ? [] : { command, output: output.join("\n") };
    });
  });
}

/** Hides what differs from run to run, apart from ids. */
function masked(output: string): string {
  return output
    .replace(/\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ/g, "TIME")
    .replace(/\b\d+[sm] ago\b/g, "A MOMENT ago")
    .replace(/(API on http:\/\/127\.0\.0\.1):\d+/, "$1:PORT");
}

/** Pairs each id on the page with one id of this run, so ids must be equal exactly where the page's are. */
class Ids {
  private readonly real = new Map<string, string>();
  private readonly shown = new Map<string, string>();

  toReal(command: string): string {
    return command.replace(ID, (id) => this.real.get(id) ?? id);
  }

  toShown(printed: string, expected: string): string {
    const onPage = expected.match(ID) ?? [];
    return printed.replace(ID, (id) => {
      const counterpart = onPage.shift();
      if (counterpart && !this.real.has(counterpart) && !this.shown.has(id)) {
        this.real.set(counterpart, id);
        this.shown.set(id, counterpart);
      }
      return this.shown.get(id) ?? id;
    });
  }
}

async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

/** The second terminal. The page shows a server's standard output, and leaves out the suggestions that follow it. */
async function startServer(command: string, env: NodeJS.ProcessEnv) {
  const child = spawn("bash", ["-c", `exec ${command}`], { env, cwd: env.HOME, stdio: ["ignore", "pipe", "pipe"] });
  onTestFinished(() => void child.kill("SIGKILL"));
  let errors = "";
  child.stderr.on("data", (text) => {
    errors += text;
  });
  const closed = once(child, "close");
  const printed = await Promise.race([once(child.stdout, "data").then(String), closed.then(() => errors)]);
  async function interrupt(): Promise<void> {
    child.kill("SIGINT");
    expect(await closed, errors).toEqual([0, null]);
    // A read calls itself stale only after a second, which no reader's typing beats.
    await setTimeout(1000);
  }
  return { printed, interrupt };
}

async function follow(page: string): Promise<void> {
  const [home, bin] = [tempDir(), tempDir()];
  symlinkSync(CLI, join(bin, "fleetmem"));
  const env = cleanEnv({ HOME: home, FLEETMEM_HOME: tempDir(), PATH: `${bin}:${process.env.PATH}` });
  const port = `:${await freePort()}`;
  const ids = new Ids();
  // Each command gets a new shell, which first repeats those that changed the last one's state.
  const state = ["exec 2>&1"];
  let server: Awaited<ReturnType<typeof startServer>> | undefined;

  for (const { command, output } of stepsOf(page)) {
    const typed = ids.toReal(command).replace(PEER_PORT, port);
    let printed = "";
    let hasFailed = false;
    if (command === CTRL_C) await server?.interrupt();
    else if (command.startsWith("fleetmem serve")) {
      server = await startServer(typed, env);
      printed = server.printed;
    } else {
      const ran = spawnSync("bash", ["-ec", [...state, typed].join("\n")], { env, cwd: home, encoding: "utf8" });
      [printed, hasFailed] = [ran.stdout, ran.status !== 0];
      if (/^(cd|export)\b/.test(command)) state.push(typed);
    }
    expect(masked(ids.toShown(printed.replaceAll(port, PEER_PORT), output)), command).toBe(masked(output));
    expect(hasFailed, `the exit code of ${command}`).toBe(output.startsWith("error"));
  }
}

test("every command in the tutorial prints what the page shows", async () => {
  expect(stepsOf(TUTORIAL).length).toBeGreaterThan(30);
  await follow(TUTORIAL);
});

test.each([
  ["a wrong word", "Remembered 022952d99e06.", "Stored 022952d99e06.", "fleetmem remember"],
  ["a wrong flag", "--subject staging", "--topic staging", "fleetmem remember"],
  ["a missing line", "  Staging deploys need the VPN.\n", "", "fleetmem recall"],
  ["another memory's id", "022952d99e06  staging", "9c4b05b40cfa  staging", "fleetmem recall"],
])("a tutorial with %s fails at that command", async (_, right, wrong, command) => {
  await expect(follow(TUTORIAL.replace(right, wrong))).rejects.toThrow(command);
});
