import { randomBytes } from "node:crypto";
import { requireIdentity } from "../../call/call.js";
import { isAuto, projectAround, resolveWorkspace } from "../../call/projects/auto-workspace.js";
import { type ClientIdentity, newSession } from "../../mcp/connection.js";
import { agentName, sessionName, subjectName, workspaceName } from "../../names.js";
import type { Cli } from "../cli.js";

interface Typed {
  agent?: string;
  workspace?: string;
  also?: string[];
  personal?: string;
  user?: string;
  about?: string;
}

/** Checked at the start, so that a wrong entry in a client's settings fails there and not in the middle of a task. */
export function clientIdentityOf({ caller, flags, home }: Cli, typed: Typed): ClientIdentity {
  const given = { agent: typed.agent ?? caller.agent, workspace: typed.workspace ?? caller.workspace };
  const identity = requireIdentity(given, "agent", "workspace");
  const personal = typed.personal === undefined ? undefined : workspaceName(typed.personal);
  // Outside any repository there is only the user.
  const named = (name: string): string =>
    personal && isAuto(name) && !projectAround(".", { home })
      ? personal
      : resolveWorkspace(name, process.cwd(), { home });
  const names = [identity.workspace, ...(typed.also ?? []), personal ?? []].flat();
  const [workspace, ...also] = new Set(names.map((name) => workspaceName(named(name))));
  const user = typed.user ?? (personal && "the user");
  return {
    agent: agentName(identity.agent),
    workspace,
    also,
    personal,
    // Not FLEETMEM_SESSION: every connection that a client opens would inherit the same one.
    session: flags.session === undefined ? newSession(Date.now(), randomBytes(4)) : sessionName(flags.session),
    user: user === undefined ? undefined : subjectName(user),
    about: typed.about === undefined ? undefined : subjectName(typed.about),
    local: caller.local,
  };
}
