import { randomBytes } from "node:crypto";
import { resolveWorkspace } from "../../call/auto-workspace.js";
import { requireIdentity } from "../../call/call.js";
import { type ClientIdentity, newSession } from "../../mcp/connection.js";
import { agentName, sessionName, subjectName, workspaceName } from "../../names.js";
import type { Cli } from "../cli.js";

interface Typed {
  agent?: string;
  workspace?: string;
  also?: string[];
  user?: string;
  about?: string;
}

/** Checked at the start, so that a wrong entry in a client's settings fails there and not in the middle of a task. */
export function clientIdentityOf({ caller, flags }: Cli, typed: Typed): ClientIdentity {
  const given = { agent: typed.agent ?? caller.agent, workspace: typed.workspace ?? caller.workspace };
  const identity = requireIdentity(given, "agent", "workspace");
  const names = [identity.workspace, ...(typed.also ?? [])];
  const [workspace, ...also] = new Set(names.map((name) => workspaceName(resolveWorkspace(name, process.cwd()))));
  return {
    agent: agentName(identity.agent),
    workspace,
    also,
    // Not FLEETMEM_SESSION: every connection that a client opens would inherit the same one.
    session: flags.session === undefined ? newSession(Date.now(), randomBytes(4)) : sessionName(flags.session),
    user: typed.user === undefined ? undefined : subjectName(typed.user),
    about: typed.about === undefined ? undefined : subjectName(typed.about),
    local: caller.local,
  };
}
