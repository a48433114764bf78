import { join } from "node:path";
import { type Client, formerServerFileOf, hookFileOf, serverPlaceOf } from "./clients.js";
import { additionsTo, type Commands, type Entry, hookEntries, registeredCommand, serverEntry } from "./entries.js";
import type { Registration, Registrations } from "./registrations.js";
import { SettingsFile } from "./settings-file.js";

interface Place {
  entry: Entry;
  file: SettingsFile;
  /** How much of its container was there before setup first wrote: see `SettingsFile.depthOf`. */
  depth: number;
}

const keyOf = ({ entry, file }: Omit<Place, "depth">): string => JSON.stringify([file.path, ...entry.container]);

/** One client's settings for one project, or for all. Every file is read and edited in memory before any is written. */
export class Target {
  readonly registration: Registration | undefined;
  private readonly opened = new Map<string, SettingsFile>();
  /** The server's entry, then the hooks'. They may share a file. */
  private readonly places: [Place, ...Place[]];
  /** Where release 1 wrote, if that is elsewhere. */
  private readonly former: { server?: Place | undefined; hook?: Place | undefined };

  constructor(
    readonly client: Client,
    readonly project: string | null,
    registrations: Registrations,
  ) {
    this.registration = registrations.find(client.name, project);
    const [serverDepth, hookDepth] = this.registration?.depths ?? [];
    const { file: serverFile, table } = serverPlaceOf(client, project);
    const formerServer = formerServerFileOf(client, project);
    const formerHook = project && client.former?.hook && join(project, client.former.hook);
    const hookFile = hookFileOf(client, project);
    const hooks = hookEntries(client);
    const sameFileDepth = hookFile === serverFile && serverDepth === -1 ? -1 : undefined;
    this.places = [
      this.place(serverEntry(client, table), serverFile, formerServer ? undefined : serverDepth),
      ...hooks.map((entry) => this.place(entry, hookFile ?? "", sameFileDepth ?? (formerHook ? undefined : hookDepth))),
    ];

    // Release 1 gave all of Codex's projects one entry, in the user's file. It goes with the last of them.
    const isOld = ({ made }: Registration): boolean => made === undefined;
    const others = registrations.all().filter((other) => other.client === client.name && other !== this.registration);
    const isSpare =
      this.registration && isOld(this.registration) && !others.some((other) => !other.project || isOld(other));
    const hasFormerServer = formerServer && (formerServer !== client.userFile() || isSpare);
    this.former = {
      server: hasFormerServer
        ? this.place(serverEntry(client, [client.servers]), formerServer, serverDepth)
        : undefined,
      hook:
        formerHook && hooks[0] && formerHook !== hookFileOf(client, null)
          ? this.place(hooks[0], formerHook, hookDepth)
          : undefined,
    };
  }

  /** Those that setup uses, and those that it cleans. */
  get files(): SettingsFile[] {
    const used = this.places.map(({ file }) => file);
    return [...this.opened.values()].filter((file) => used.includes(file) || file.action !== "unchanged");
  }

  /** For the registration. */
  get made(): Record<string, number> {
    return Object.fromEntries(this.places.map((place) => [keyOf(place), place.depth]));
  }

  /** The files that setup made. */
  get ownFiles(): string[] {
    return [...new Set(this.places.filter(({ depth }) => depth < 0).map(({ file }) => file.path))];
  }

  /** What the client starts now. */
  serverCommand(): string[] | undefined {
    const commands = [this.places[0], this.former.server ?? []].flat();
    return commands.map(({ entry, file }) => registeredCommand(entry.container, file)).find(Boolean);
  }

  put(commands: Commands): void {
    const [server] = this.places;
    const { server: old } = this.former;
    const additions = old ? additionsTo(this.client, old.entry.container, old.file) : [];
    this.takeOut(Object.values(this.former).flatMap((place) => place ?? []));
    this.takeOut(this.places.filter(({ entry, file }) => !entry.put(file, commands)));
    for (const [path, value] of additions) server.file.set([...server.entry.container, ...path], value);
    // What was moved over may have taken the place of a field of setup's own.
    if (additions.length > 0) server.entry.put(server.file, commands);
  }

  take(): void {
    this.takeOut([...this.places, ...Object.values(this.former).flatMap((place) => place ?? [])]);
  }

  private takeOut(places: readonly Place[]): void {
    for (const { entry, file, depth } of places.filter(({ entry, file }) => entry.take(file))) {
      file.prune(entry.container, depth);
      // The `version` of Cursor's hook file came with the file.
      if (depth < 0 && JSON.stringify(file.get([])) === '{"version":1}') {
        file.remove(["version"]);
        file.prune([], depth);
      }
    }
  }

  /** `earlier` is the depth that release 1 noted for this file. */
  private place(entry: Entry, path: string, earlier: number | undefined): Place {
    const file = this.opened.get(path) ?? new SettingsFile(path);
    this.opened.set(path, file);
    const found = file.depthOf(entry.container);
    // An entry that is there, with no note of it, came with containers that are best taken to be its own.
    const guess = found === entry.container.length && !this.registration && this.isHeld(entry, path) ? 0 : found;
    return {
      entry,
      file,
      depth: this.registration?.made?.[keyOf({ entry, file })] ?? Math.min(guess, earlier ?? guess),
    };
  }

  private isHeld(entry: Entry, path: string): boolean {
    return entry.take(new SettingsFile(path));
  }
}
