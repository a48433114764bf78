import { FleetmemError } from "../errors.js";
import { LIMITS } from "../limits.js";
import {
  type Agent,
  type Author,
  agentName,
  foldName,
  isPlaceholder,
  sessionName,
  subjectName,
  type Workspace,
  workspaceName,
} from "../names.js";
import { type Rules, refuseSecrets } from "../records/secrets/secrets.js";
import { lists } from "../roster/grant.js";
import { AUTO_WORKSPACE } from "./projects/auto-workspace.js";
import { confinedTo, type Scope } from "./scope.js";

/** Who is calling, as they declared it. Nothing here is ever defaulted. */
export interface Identity {
  agent?: string | undefined;
  workspace?: string | undefined;
  session?: string | undefined;
  /** The subject of memories that name none. It never filters a read. */
  subject?: string | undefined;
}

export interface Caller extends Identity {
  /** Who "the user" is, as a subject. */
  user?: string | undefined;
  /** Keeps the call off the network. */
  local?: boolean | undefined;
  /** Absent for whoever owns the home. */
  scope?: Scope | undefined;
}

/** Where a call comes from, so that the guard can run a stale read again. */
export interface Origin {
  /** The operation, and its input as the caller sent it. */
  request?: { operation: string; input: unknown };
  /** Set while a read runs again: it stays off the network, takes this for the time, and hands over its result. */
  replay?: { atMs: number; saw(result: object, workspace: Workspace): void };
}

type Field = keyof Identity;

/** The ways in which models name the person that they work for. */
const THE_USER = /^(the |my |current )?user(('s)?[ _-]preferences?)?$|^(me|myself|my preferences)$/i;

/** Whether a subject names the person who is `user`. */
export function isAboutUser(subject: string, user: string): boolean {
  return THE_USER.test(subject.trim()) || foldName(subject) === foldName(user);
}

function identityRequired(given: Identity, missing: readonly Field[]): FleetmemError {
  const described = missing.map((field) =>
    given[field]?.trim() ? `${field} ("${given[field]}" is a placeholder)` : field,
  );
  const flags = missing.map((field) => `--${field} (or FLEETMEM_${field.toUpperCase()})`);
  const tool = missing.includes("subject")
    ? "Pass subject: the person, project or thing that this is about, by its own name."
    : "The server must be started with --agent and --workspace.";
  return new FleetmemError(
    "identity_required",
    `Missing identity: ${described.join(", ")}.`,
    { text: `Give ${flags.join(", ")}.`, tool },
    { missing },
  );
}

export function requireIdentity<Needed extends Field>(given: Identity, ...fields: Needed[]): Record<Needed, string> {
  const missing = fields.filter((field) => typeof given[field] !== "string" || isPlaceholder(given[field]));
  if (missing.length > 0) throw identityRequired(given, missing);
  return given as Record<Needed, string>;
}

/** One call to one operation: the parts of the node that it uses, and the rules of identity that all surfaces share. */
export class Call<Parts = unknown> {
  constructor(
    readonly parts: Parts,
    readonly caller: Caller,
    readonly origin: Origin = {},
  ) {}

  /** The subject that the caller is confined to. */
  get about(): string | undefined {
    const about = this.caller.scope?.about;
    return about === undefined ? undefined : subjectName(about);
  }

  /** The workspace of a read. */
  workspace(): Workspace {
    return this.allowed(requireIdentity(this.caller, "workspace").workspace);
  }

  /** The caller's workspace, then any others that a read should cover. */
  workspaces(also: readonly string[] = []): [Workspace, ...Workspace[]] {
    if (also.length > LIMITS.alsoWorkspaces) {
      throw new FleetmemError(
        "too_large",
        `A read can add ${LIMITS.alsoWorkspaces} workspaces at most.`,
        "Name fewer.",
      );
    }
    const first = this.workspace();
    return [first, ...new Set(also.map((name) => this.allowed(name)).filter((name) => name !== first))];
  }

  maySee(workspace: string): boolean {
    const { scope } = this.caller;
    return lists(scope?.workspaces?.map(foldName) ?? null, workspace) && !scope?.spared?.includes(workspace);
  }

  agent(): Agent {
    return agentName(requireIdentity(this.caller, "agent").agent);
  }

  /** For calls that work without a name. A placeholder counts as none. */
  agentIfAny(): Agent | undefined {
    return isPlaceholder(this.caller.agent ?? "") ? undefined : this.agent();
  }

  workspaceIfAny(): Workspace | undefined {
    return isPlaceholder(this.caller.workspace ?? "") ? undefined : this.workspace();
  }

  /** Who signs a write. A session in the input wins over the caller's. */
  author(input: Pick<Identity, "session"> = {}): Author {
    return this.authorOf(
      requireIdentity(
        { ...this.caller, session: input.session ?? this.caller.session },
        "agent",
        "workspace",
        "session",
      ),
    );
  }

  /** The four names that a memory needs. One error lists all that are missing. */
  memoryAuthor(input: Pick<Identity, "session" | "subject">): { author: Author; subject: string } {
    const session = input.session ?? this.caller.session;
    const subject = this.named(input.subject ?? this.caller.subject ?? this.about);
    const given = requireIdentity({ ...this.caller, session, subject }, "agent", "workspace", "session", "subject");
    return { author: this.authorOf(given), subject: this.subject(given.subject) };
  }

  /** A subject that the caller named, in a memory or a filter. */
  subject(typed: string): string {
    const subject = subjectName(this.named(typed) ?? typed);
    if (this.about === undefined || subject === this.about) return subject;
    throw confinedTo(this.about, "Use that subject, or leave it out.");
  }

  refuseSecrets(value: unknown, isAllowed: boolean | undefined, rules?: Rules): void {
    if (!isAllowed || this.caller.scope?.refusesSecrets) refuseSecrets(value, rules);
  }

  private named(subject: string | undefined): string | undefined {
    return this.caller.user && subject !== undefined && THE_USER.test(subject.trim()) ? this.caller.user : subject;
  }

  private authorOf(given: Record<keyof Author, string>): Author {
    return {
      agent: agentName(given.agent),
      workspace: this.allowed(given.workspace),
      session: sessionName(given.session),
    };
  }

  private allowed(name: string): Workspace {
    const workspace = workspaceName(name);
    if (workspace === AUTO_WORKSPACE) {
      throw new FleetmemError(
        "invalid_input",
        'The workspace "auto" has a meaning only beside a repository.',
        "Name the workspace.",
      );
    }
    if (this.maySee(workspace)) return workspace;
    const { workspaces, spared } = this.caller.scope ?? {};
    throw new FleetmemError(
      "forbidden",
      `This caller may not use the workspace "${workspace}".`,
      spared?.includes(workspace)
        ? "It is personal. Only a token that names it with --workspace reaches it."
        : `Use one of: ${workspaces?.join(", ")}.`,
    );
  }
}

export function requireNetwork({ caller }: Call, what: string): void {
  if (caller.local) throw new FleetmemError("invalid_input", `${what} needs the network.`, "Drop --local.");
}
