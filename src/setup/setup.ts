import { realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { AUTO_WORKSPACE, resolveWorkspace } from "../call/auto-workspace.js";
import { requireIdentity } from "../call/call.js";
import { FleetmemError } from "../errors.js";
import { agentName, subjectName, workspaceName } from "../names.js";
import { createHome, locateHome } from "../store/home.js";
import { type Client, clientNamed, hookFileOf, serverFileOf } from "./clients.js";
import { type Entry, hookEntry, serverEntry, shellLine } from "./entries.js";
import { probe } from "./probe.js";
import { durableProgram } from "./program.js";
import { Registrations } from "./registrations.js";
import { type Action, SettingsFile } from "./settings-file.js";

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
}

export interface SetupResult {
  client: string;
  dryRun: boolean;
  files: { path: string; action: Action }[];
  /** What the client starts, and what its hook runs. Null when there is none. */
  command: string[] | null;
  hook: string | null;
  /** Whether the command was started and answered a call. */
  verified: boolean;
  notes: string[];
}

interface Target {
  client: Client;
  project: string | null;
  /** The server's entry, then the hook's. They may share a file. */
  places: { entry: Entry; file: SettingsFile }[];
}

function projectOf({ dir, global }: SetupOptions): string | null {
  if (global && dir !== undefined) {
    throw new FleetmemError("invalid_input", "--dir and --global exclude each other.", "Give one of them.");
  }
  if (global) return null;
  const folder = (dir ?? ".").replace(/^~(?=$|[\\/])/, () => homedir());
  if (statSync(folder, { throwIfNoEntry: false })?.isDirectory()) return realpathSync(folder);
  throw new FleetmemError("invalid_input", `"${dir}" is not a folder.`, "Give --dir the project's folder.");
}

function targetOf(options: SetupOptions): Target {
  const client = clientNamed(options.client);
  const asked = projectOf(options);
  const project = client.projectFile || client.hook ? asked : null;
  const file = new SettingsFile(serverFileOf(client, project));
  const places = [{ entry: serverEntry(client), file }];
  const hookFile = hookFileOf(client, project);
  if (hookFile)
    places.push({ entry: hookEntry(client), file: hookFile === file.path ? file : new SettingsFile(hookFile) });
  return { client, project, places };
}

function save({ client, project, places }: Target, { dryRun = false }: SetupOptions): SetupResult {
  const files = [...new Set(places.map(({ file }) => file))];
  if (!dryRun) for (const file of files) file.save();
  const isShared = project !== null && !client.projectFile;
  return {
    client: client.name,
    dryRun,
    files: files.map(({ path, action }) => ({ path, action })),
    command: null,
    hook: null,
    verified: false,
    notes: isShared
      ? [`${client.title} has one server entry for all projects. --workspace auto gives each its own memory.`]
      : [],
  };
}

/** Every file is read and edited in memory before any is written, so one that cannot be used leaves all untouched. */
export function register(options: SetupOptions): SetupResult {
  const target = targetOf(options);
  const { client, project, places } = target;
  const given = requireIdentity(options, "agent", "workspace");
  const folder = projectOf(options) ?? process.cwd();
  // An entry that serves many projects keeps `auto`. Any other names its workspace, and so works from any folder.
  const servesMany = client.name !== "claude-desktop" && !(project && client.projectFile);
  const named = (name: string): string => workspaceName(servesMany ? name : resolveWorkspace(name, folder));

  const home = locateHome(options.home);
  const program = durableProgram(options.script, home.dir);
  const start = [process.execPath, program.script];
  const identity = ["--agent", agentName(given.agent), "--workspace", named(given.workspace), "--home", home.dir];
  const also = (options.also ?? []).flatMap((name) => ["--also", named(name)]);
  const user = options.user === undefined ? [] : ["--user", subjectName(options.user)];
  const command = [...start, "mcp", ...identity, ...also, ...user];
  const hook = [...start, "brief", "--hook", client.name, ...identity];

  const depths = places.map(({ entry, file }) => file.depthOf(entry.container));
  for (const [index, { entry, file }] of places.entries()) entry.put(file, index === 0 ? command : hook);
  const written = { command, hook: client.hook ? shellLine(hook) : null };
  if (options.dryRun) return { ...save(target, options), ...written };

  createHome(home);
  program.install();
  const registrations = new Registrations(home.dir);
  if (!registrations.find(client.name, project)) registrations.add({ client: client.name, project, depths });
  const result = save(target, options);
  // Setup may run outside any repository, where `auto` names nothing. The call writes to no workspace.
  const isWorkspace = (index: number): boolean => /^--(workspace|also)$/.test(command[index - 1] ?? "");
  probe(
    command.map((word, index) => (word === AUTO_WORKSPACE && isWorkspace(index) ? "setup" : word)),
    folder,
  );
  return { ...result, ...written, verified: true, notes: [...result.notes, client.next] };
}

export function unregister(options: SetupOptions): SetupResult {
  const target = targetOf(options);
  const registrations = new Registrations(locateHome(options.home).dir);
  const registration = registrations.find(target.client.name, target.project);
  for (const [index, { entry, file }] of target.places.entries()) {
    if (!entry.take(file)) continue;
    const depth = registration?.depths[index] ?? 0;
    file.prune(entry.container, depth);
    // The flat hook file's `version` came with the file.
    if (depth < 0 && JSON.stringify(file.get([])) === '{"version":1}') {
      file.remove(["version"]);
      file.prune([], depth);
    }
  }
  const result = save(target, options);
  if (registration && !options.dryRun) registrations.drop(registration);
  return result;
}
