import { isAuto, projectAround, resolveWorkspace } from "../../call/projects/auto-workspace.js";
import { isoTime } from "../../clock.js";
import { asFleetmemError, FleetmemError } from "../../errors.js";
import { formatOf, type HookInput, inputOf, type Moment } from "../../hooks/formats.js";
import type { Hook, HookOptions } from "../../hooks/hook.js";
import { HookNotes } from "../../hooks/notes.js";
import { noteSession } from "../../hooks/shared-session.js";
import { LIMITS } from "../../limits.js";
import { locateHome } from "../../store/home.js";
import { mayHaveMail } from "../../workflows/coordination/mail-flag.js";
import type { Cli } from "../cli.js";
import { printableJson } from "../output/terminal.js";
import { readStdin } from "../parsing/stdin.js";

export interface HookRequest extends HookOptions {
  client: string;
  personal: string | undefined;
  /** Who installed it: `setup --global`, or the `setup` of release 1. Such a hook gives way to a project's own. */
  origin: "project" | "global" | "release 1";
}

const STEPS = {
  start: async () => (await import("../../hooks/start.js")).start,
  prompt: async () => (await import("../../hooks/prompt.js")).prompt,
  stop: async () => (await import("../../hooks/stop.js")).stop,
};

const after = <Value>(delayMs: number, value: Value): Promise<Value> =>
  new Promise((resolve) => setTimeout(resolve, delayMs, value));

/** Some clients start a hook elsewhere, and name the project in its input. A client may also send none. */
async function readInput(moment: Moment): Promise<HookInput | undefined> {
  const waitMs = moment === "start" ? LIMITS.hookInputMs : LIMITS.turnHookMs / 2;
  const input = inputOf(
    process.stdin.isTTY ? "" : await Promise.race([readStdin().catch(() => ""), after(waitMs, "")]),
  );
  try {
    if (input?.cwd) process.chdir(input.cwd);
  } catch {
    // The working directory is then the best guess.
  }
  return input;
}

function once<Value>(find: () => Promise<Value>): () => Promise<Value> {
  let found: Promise<Value> | undefined;
  return () => (found ??= find());
}

function wire(cli: Cli, moment: Moment, request: HookRequest, rest: Pick<Hook, "input" | "notes" | "failed">): Hook {
  const { client, origin } = request;
  const { home } = cli;
  const open = () => cli.backend({ role: "one-shot", patienceMs: LIMITS.hookLockMs, skipsUpkeep: moment !== "start" });
  const personal = once(async () => {
    if (!cli.hasOwnDatabase || origin === "release 1") return undefined;
    return request.personal ?? (await (await open()).call("workspacePersonal", { dryRun: true }, { local: true })).name;
  });
  const caller = once(async () => {
    const { workspace: named, session = `${client}-${isoTime(Date.now()).slice(0, 10)}` } = cli.caller;
    const workspace = named && isAuto(named) ? (projectAround(".", { home })?.workspace ?? (await personal())) : named;
    return { ...cli.caller, workspace: workspace ?? named, session: rest.input.session ?? session };
  });
  const also = request.also.flatMap((name) =>
    isAuto(name) && !projectAround(".", { home }) ? [] : resolveWorkspace(name, ".", { home }),
  );
  return {
    ...rest,
    client,
    format: formatOf(client),
    options: { ...request, also, capture: request.capture && cli.hasOwnDatabase },
    caller,
    personal,
    mayHaveMail: () => !cli.hasOwnDatabase || mayHaveMail(locateHome(home)),
    open,
    call: async (name, input, own) => (await open()).call(name, input, { ...(await caller()), ...own }),
    bytesOf: (answer) => Buffer.byteLength(`${printableJson(answer)}\n`),
  };
}

async function givesWay({ client, origin }: HookRequest, moment: Moment, input: HookInput): Promise<boolean> {
  if (input.isFromCursor && client !== "cursor") return true;
  return origin !== "project" && (await import("../../setup/project-hooks.js")).hasOwnHook(client, moment, origin);
}

/** Runs one of a client's hooks. Whatever goes wrong is noted for `doctor`, and the process ends in time, with 0. */
export async function runHook(cli: Cli, moment: Moment, request: HookRequest): Promise<void> {
  const { client } = request;
  const format = formatOf(client);
  const deadlineMs = moment === "start" ? LIMITS.hookMs : LIMITS.turnHookMs;
  // Closing the node is inside the deadline too.
  setTimeout(() => process.exit(0), deadlineMs + LIMITS.hookLockMs);
  const notes = new HookNotes(locateHome(cli.home));
  const key = `${client} ${moment}`;
  let hasFailed = false;
  const failed = (thrown: unknown): void => {
    const { message, hint } = asFleetmemError(thrown);
    hasFailed = true;
    try {
      notes.set("failure", key, { client, moment, at: isoTime(Date.now()), message, hint });
    } catch {
      cli.out.note(`fleetmem: ${message} ${hint}`);
    }
  };
  const run = async (): Promise<object | undefined> => {
    const [given, step] = await Promise.all([readInput(moment), STEPS[moment]()]);
    if (!given && moment !== "start") {
      const message = `The hook got no JSON object of up to ${LIMITS.httpBodyBytes} bytes on standard input.`;
      throw new FleetmemError("invalid_input", message, "The client runs this command. `fleetmem setup` installs it.");
    }
    const input = given ?? (inputOf("{}") as HookInput);
    if (await givesWay(request, moment, input)) return undefined;
    try {
      if (input.session && moment !== "stop") noteSession(notes, client, input.session);
    } catch (error) {
      failed(error);
    }
    return step(wire(cli, moment, request, { input, notes, failed }));
  };
  const late = after(deadlineMs, undefined).then(() => {
    const message = `Shared memory (fleetmem) did not answer within ${deadlineMs / 1000} s.`;
    failed(new FleetmemError("internal", message, "See the other checks of `fleetmem doctor`."));
    return moment === "start" ? format.context.start?.(message) : undefined;
  });
  const answer = await Promise.race([run().catch(failed), late]);
  if (answer) cli.out.json(answer);
  const last = hasFailed ? undefined : notes.get("failure", key);
  if (last && !last.hasWorkedSince) notes.set("failure", key, { ...last, hasWorkedSince: true });
}
