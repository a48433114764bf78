import { hash } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Turn } from "../features/episodes/turn.js";
import { LIMITS } from "../limits.js";
import type { Home } from "../store/home.js";
import type { Moment } from "./formats.js";

/** What one session's hooks tell each other. Its texts are masked and trimmed. */
export interface Window {
  startedAt?: number;
  /** The versions that the model has been shown. */
  seen?: string[];
  /** The turn under way, and when it began, or else when the last one ended. */
  asked?: string | undefined;
  answered?: string | undefined;
  sinceMs?: number;
  turns?: number;
  /** `sent` until the agent has answered it. */
  reminder?: "sent" | "done";
}

export interface Failure {
  client: string;
  moment: Moment;
  at: string;
  message: string;
  hint: string;
  hasWorkedSince?: true;
}

interface Notes {
  /** By session. */
  window: Window;
  /** By the id of a client's process: the session that it shows. */
  process: { session: string; atMs: number };
  /** A turn that the database could not take. */
  unsaved: { caller: { agent?: string | undefined; workspace?: string | undefined; session: string }; episode: Turn };
  /** By client and moment. */
  failure: Failure;
}

/** Fit for a file's name on any system, as a UUID is, or a client's name and a word. */
const PLAIN_KEY = /^[a-z\d-]{1,64}(?: [a-z\d]{1,16})?$/;

/**
 * Small files in the home's `hooks` folder. They are not in the database, so that a prompt never waits for its lock or
 * for the disk, and a failure can be noted when the database is the cause.
 */
export class HookNotes {
  private readonly dir: string;

  constructor(home: Home) {
    this.dir = join(home.dir, "hooks");
  }

  get<Kind extends keyof Notes>(kind: Kind, key: string): Notes[Kind] | undefined {
    return this.read(this.fileOf(kind, key));
  }

  set<Kind extends keyof Notes>(kind: Kind, key: string, note: Notes[Kind]): void {
    const file = this.fileOf(kind, key);
    const draft = `${file}.${process.pid}`;
    mkdirSync(this.dir, { recursive: true, mode: 0o700 });
    writeFileSync(draft, JSON.stringify(note), { mode: 0o600, flush: kind === "unsaved" });
    renameSync(draft, file);
  }

  all<Kind extends keyof Notes>(kind: Kind): { note: Notes[Kind]; remove(): void }[] {
    return this.files()
      .filter((file) => file.startsWith(join(this.dir, kind)) && file.endsWith(".json"))
      .flatMap((file) => {
        const note = this.read<Notes[Kind]>(file);
        return note ? { note, remove: () => rmSync(file, { force: true }) } : [];
      });
  }

  /** Drops what is noted of a session's words. */
  forgetSession(session: string): void {
    const window = this.get("window", session);
    if (window) this.set("window", session, { ...window, asked: undefined, answered: undefined });
    for (const { note, remove } of this.all("unsaved")) if (note.caller.session === session) remove();
  }

  /** Drops the notes that nothing has touched for long. */
  sweep(nowMs: number): void {
    for (const file of this.files()) {
      const lifeMs = file.startsWith(join(this.dir, "unsaved")) ? LIMITS.episodeLifeMs : LIMITS.hookNoteLifeMs;
      if (nowMs - (statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? nowMs) > lifeMs) rmSync(file, { force: true });
    }
  }

  private files(): string[] {
    try {
      return readdirSync(this.dir).map((name) => join(this.dir, name));
    } catch {
      return [];
    }
  }

  private read<Note>(file: string): Note | undefined {
    try {
      return JSON.parse(readFileSync(file, "utf8")) ?? undefined;
    } catch {
      return undefined;
    }
  }

  private fileOf(kind: keyof Notes, key: string): string {
    // Loading the code for a hash would be a tenth of a hook's time. The key of a turn holds its words.
    const isPlain = kind !== "unsaved" && PLAIN_KEY.test(key);
    return join(this.dir, `${kind}-${isPlain ? key.replace(" ", ".") : hash("sha256", key).slice(0, 24)}.json`);
  }
}
