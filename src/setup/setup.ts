import { realpathSync, statSync } from "node:fs";
import { requireIdentity } from "../call/call.js";
import { AUTO_WORKSPACE, resolveWorkspace } from "../call/projects/auto-workspace.js";
import { FleetmemError } from "../errors.js";
import { checkoutAround, worktreesOf } from "../git.js";
import { agentName, subjectName, workspaceName } from "../names.js";
import { createHome, expandPath, locateHome } from "../store/home.js";
import { shellWord } from "../text.js";
import { asUsedIn, type Client, clientNamed, rootOf } from "./clients.js";
import type { Commands } from "./entries.js";
import { GitLines, type MarkedLines } from "./git-lines.js";
import { probe } from "./probe.js";
import { durableNode, durableProgram } from "./program.js";
import { Registrations } from "./registrations.js";
import type { Action, SettingsFile } from "./settings-file.js";
import { shellLine } from "./shell.js";
import { Target } from "./target.js";

export interface SetupOptions {
  client: string;
  /** The running command's script. */
  script: string;
  home?: string | undefined;
  agent?: string | undefined;
  workspace?: string | undefined;
  also?: string[];
  user?: string;
  dir?: string;
  global?: boolean;
  dryRun?: boolean;
  capture?: boolean;
  promptRecall?: boolean;
  reminder?: boolean;
}

export interface SetupResult {
  client: string;
  dryRun: boolean;
  files: { path: string; action: Action }[];
  /** What the client starts, and what its start hook runs. Null when there is none. */
  command: string[] | null;
  hook: string | null;
  /** Whether the command was started and answered a call. */
  verified: boolean;
  notes: string[];
}

function projectOf({ dir, global }: SetupOptions): string | null {
  if (global && dir !== undefined) {
    throw new FleetmemError("invalid_input", "--dir and --global exclude each other.", "Give one of them.");
  }
  if (global) return null;
  const folder = expandPath(dir ?? ".");
  if (statSync(folder, { throwIfNoEntry: false })?.isDirectory()) return realpathSync(folder);
  throw new FleetmemError("invalid_input", `"${dir}" is not a folder.`, "Give --dir the project's folder.");
}

function targetOf(options: SetupOptions, registrations: Registrations): Target {
  const client = clientNamed(options.client);
  const project = projectOf(options);
  return new Target(asUsedIn(client, project), client.hooks ? project : null, registrations);
}

function gitLinesOf({ client, project }: Target): GitLines | undefined {
  const root = project && rootOf(client, project);
  const checkout = root && checkoutAround(root);
  return root && checkout ? new GitLines(checkout, client.name, root) : undefined;
}

/** The project in each other worktree where it is set up. They follow the main one. */
function copiesOf({ client, project }: Target, registrations: Registrations): string[] {
  const checkout = project && !client.hasLocalScope && checkoutAround(project);
  const isMain = checkout && checkout.gitDir === checkout.commonDir;
  return isMain ? worktreesOf(project).filter((folder) => registrations.find(client.name, folder)) : [];
}

function save(client: Client, all: readonly (SettingsFile | MarkedLines)[], dryRun = false): SetupResult {
  const files = all.map(({ path, action }) => ({ path, action }));
  if (!dryRun) for (const file of all) file.save();
  return { client: client.name, dryRun, files, command: null, hook: null, verified: false, notes: [] };
}

const changed = (git: GitLines | undefined): MarkedLines[] =>
  git?.files.filter(({ action }) => action !== "unchanged") ?? [];

/** Keeps this machine's paths out of commits, and sets up each new worktree. Returns what the user must see to. */
function tellGit(git: GitLines, target: Target, again: readonly string[]): string[] {
  const { client, files, ownFiles } = target;
  for (const file of ownFiles.filter((path) => git.holds(path))) git.exclude(file);
  const tracked = files.filter(({ path }) => git.holds(path) && git.isTracked(path));
  const notes = tracked.map(({ path, action }) =>
    action === "deleted"
      ? `Git tracks ${path}, which held only fleetmem's entries and is now deleted.`
      : `Git tracks ${path}, and setup has changed it. Commit none of this machine's paths.`,
  );
  // A worktree must not begin with changes to commit.
  const isClean = tracked.every(({ action }) => action === "deleted");
  if (client.hasLocalScope || git.isInWorktree || (isClean && git.repeatInWorktrees(again))) return notes;
  return [...notes, "Git cannot repeat this setup in a new worktree here. Run it in each, or use --global."];
}

/** `personal` gives the name of the personal workspace, once all else is known to be in order. */
export async function register(
  options: SetupOptions,
  personal: () => Promise<string>,
): Promise<SetupResult & { workspace: string; personal: string }> {
  const home = locateHome(options.home);
  const registrations = new Registrations(home.dir);
  const target = targetOf(options, registrations);
  const { client, project } = target;
  const given = requireIdentity(options, "agent", "workspace");
  const folder = projectOf(options) ?? process.cwd();
  // An entry that serves many projects keeps `auto`. Any other names its workspace, and so works from any folder.
  const servesMany = client.hooks !== undefined && project === null;
  const named = (name: string): string => workspaceName(servesMany ? name : resolveWorkspace(name, folder, options));

  const program = durableProgram(options.script, home.dir);
  const start = [durableNode(), program.script];
  const workspace = named(given.workspace);
  const also = (options.also ?? []).flatMap((name) => ["--also", named(name)]);
  const identity = ["--agent", agentName(given.agent), "--workspace", workspace, "--home", home.dir, ...also];
  const user = options.user === undefined ? [] : ["--user", subjectName(options.user)];
  const own = await personal();
  identity.push("--personal", own);
  const { capture = true, promptRecall = true, reminder = true } = options;
  const switches = [!capture && "--no-capture", !promptRecall && "--no-prompt-recall", !reminder && "--no-reminder"];
  const flags = [...switches, servesMany && "--global"].flatMap((flag) => flag || []);
  const hook = (moment: string): string[] => [...start, "hook", moment, "--client", client.name, ...identity, ...flags];
  const server = [...start, "mcp", ...identity, ...((servesMany && client.globalArgs) || []), ...user];
  const commands: Commands = {
    server,
    start: hook("start"),
    prompt: capture || promptRecall || reminder ? hook("prompt") : undefined,
    stop: capture || reminder ? hook("stop") : undefined,
  };

  const before = target.serverCommand();
  const was = before?.includes("--workspace") ? before[before.indexOf("--workspace") + 1] : undefined;
  const notes =
    was && ![was, workspace].includes(AUTO_WORKSPACE) && was !== workspace
      ? [
          `This client used the workspace "${was}". To bring its records along: fleetmem workspace merge ${shellWord(was)} ${shellWord(workspace)}`,
        ]
      : [];
  target.put(commands);
  const args = [client.name, ...identity, ...user, ...flags];
  const git = gitLinesOf(target);
  if (git) notes.push(...tellGit(git, target, [...start, "setup", ...args]));
  const written = {
    command: server,
    hook: client.hooks ? shellLine(hook("start")) : null,
    workspace,
    personal: own,
    notes,
  };
  const files = [...target.files, ...changed(git)];
  if (options.dryRun) return { ...save(client, files, true), ...written };

  createHome(home);
  program.install();
  registrations.put({ client: client.name, project, depths: [], made: target.made, args });
  const result = save(client, files);
  // Outside any repository, `auto` is the personal workspace. The call writes to none.
  probe(server, folder);
  for (const dir of copiesOf(target, registrations))
    result.files.push(...(await register({ ...options, dir }, async () => own)).files);
  return { ...result, ...written, verified: true, notes: [...notes, client.next] };
}

export function unregister(options: SetupOptions): SetupResult {
  const registrations = new Registrations(locateHome(options.home).dir);
  const main = targetOf(options, registrations);
  const { client } = main;
  const targets = [main, ...copiesOf(main, registrations).map((folder) => new Target(client, folder, registrations))];
  const git = gitLinesOf(main);
  for (const target of targets) target.take();
  const result = save(client, [...targets.flatMap(({ files }) => files), ...changed(git)], options.dryRun);
  for (const target of options.dryRun ? [] : targets)
    if (target.registration) registrations.drop(client.name, target.project);
  return result;
}
