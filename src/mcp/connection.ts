import { type Caller, isAboutUser } from "../call/call.js";
import type { Backend, OperationName, OutputOf } from "../catalog.js";
import { isoTime } from "../clock.js";
import { FleetmemError } from "../errors.js";
import type { HeldTasks } from "./held-tasks.js";

/** Who a connection acts as. It comes from the command line or a token, never from the model. */
export interface ClientIdentity {
  agent: string;
  /** Absent only over HTTP, where a token for all workspaces names none. */
  workspace: string | undefined;
  /** Further workspaces that reads cover. */
  also: readonly string[];
  /** The one among them that is the user's own. */
  personal?: string | undefined;
  session: string;
  /** Set where all of a token's windows have this one session. Its name ends in this. */
  sharedSession?: string | undefined;
  user?: string | undefined;
  about?: string | undefined;
  readOnly?: boolean | undefined;
  local?: boolean | undefined;
}

const PERSONAL_CLAIM =
  /^\s*(\S+(?: \S+){0,2}?) (?:now |also |\w+ly )?(?:prefers|likes|dislikes|hates|loves|lives in|is allergic)\b/i;

export function newSession(nowMs: number, random: Buffer): string {
  return `mcp-${isoTime(nowMs).slice(0, 10)}-${random.toString("hex")}`;
}

/** Calls operations as one client, within that client's scope. */
export class Connection {
  readonly workspaces: readonly string[];
  private readonly caller: Caller;

  constructor(
    private readonly backend: Pick<Backend, "call">,
    readonly identity: ClientIdentity,
    /** For a server that lives as long as its client, and so can renew its leases. */
    readonly held?: HeldTasks,
    /** Where the last `wait` stopped, whether a claim has come since, and whether the client has gone. */
    readonly waiting: { cursor?: string; hasClaimed?: boolean; isEnded?: boolean } = {},
    /** Aborted once the client has cancelled the call under way. */
    readonly signal?: AbortSignal,
  ) {
    const { agent, workspace, also, session, user, about, readOnly, local } = identity;
    this.workspaces = workspace === undefined ? [] : [workspace, ...also];
    const scope = { workspaces: this.workspaces, about, readOnly, refusesSecrets: true };
    this.caller = { agent, workspace, session, user, local, scope };
  }

  inSession(session: string, signal = this.signal): Connection {
    return new Connection(this.backend, { ...this.identity, session }, this.held, this.waiting, signal);
  }

  /** The personal workspace, for a memory about the user. Models say so by its subject, or by how they word it. */
  personalFor({ subject, text }: { subject?: unknown; text?: unknown }): string | undefined {
    const { personal, user, about } = this.identity;
    const isNamed = user !== undefined && isAboutUser(String(subject ?? about ?? ""), user);
    const [, who = ""] = PERSONAL_CLAIM.exec(String(text)) ?? [];
    return isNamed || (user !== undefined && isAboutUser(who, user)) ? personal : undefined;
  }

  async call<Name extends OperationName>(name: Name, input: object, workspace?: string): Promise<OutputOf<Name>> {
    if (this.workspaces.length === 0) {
      const hint = "Ask the user to add ?workspace=NAME to this server's URL.";
      throw new FleetmemError("identity_required", "Missing identity: workspace.", hint, { missing: ["workspace"] });
    }
    return this.backend.call(name, input, workspace ? { ...this.caller, workspace } : this.caller);
  }

  /** For a record that a read has shown, which may be in any of the workspaces. */
  async callWhereFound<Name extends OperationName>(name: Name, input: object): Promise<OutputOf<Name>> {
    let first: unknown;
    for (const workspace of [undefined, ...this.identity.also]) {
      try {
        return await this.call(name, input, workspace);
      } catch (error) {
        if (!(error instanceof FleetmemError) || error.code !== "not_found") throw error;
        first ??= error;
      }
    }
    throw first;
  }
}
