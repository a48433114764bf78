import { type JSONSchema7, jsonSchema, type Tool, tool } from "ai";
import { requireIdentity } from "../call/call.js";
import { warnOfUnknownOptions, warnOnce } from "../call/options.js";
import { resolveWorkspace } from "../call/projects/auto-workspace.js";
import { narrowed } from "../call/scope.js";
import type { Backend } from "../catalog.js";
import type { Handle } from "../index.js";
import { type ClientIdentity, Connection } from "../mcp/connection.js";
import { inputSchemaOf } from "../mcp/listing.js";
import { callTool, instructionsFor, offeredTools } from "../mcp/toolbox.js";
import { agentName, sessionName, workspaceName } from "../names.js";

/** Who the model acts as. The model cannot change it. */
export interface ToolOptions {
  agent: string;
  workspace: string;
  session: string;
  /** Further workspaces that reads cover. */
  also?: readonly string[];
  /** Who "the user" is, as a subject. */
  user?: string;
  /** Confines the tools to memories about this subject. Default: the subject that the handle is confined to. */
  about?: string;
  readOnly?: boolean;
}

const OPTIONS = ["agent", "workspace", "session", "also", "user", "about", "readOnly"];

function identityOf(method: string, given: ToolOptions, node?: Handle): ClientIdentity {
  warnOfUnknownOptions(method, given, OPTIONS, ["local"]);
  const { also = [], ...options } = given;
  const { about } = narrowed({ workspaces: null, about: node?.about }, { about: options.about });
  if (about === undefined && "about" in options) warnOnce(`${method} got "about: undefined", which confines nothing.`);
  const { agent, workspace, session } = requireIdentity(options, "agent", "workspace", "session");
  const resolving = { home: node?.home, dryRun: !node };
  const named = (name: string): string => workspaceName(resolveWorkspace(name, process.cwd(), resolving));
  const names = { agent: agentName(agent), workspace: named(workspace), session: sessionName(session) };
  return { ...options, ...names, about, also: also.map(named) };
}

/** The MCP server's tools, for the Vercel AI SDK's `generateText`, `streamText` and agents. */
export function fleetmemTools(
  node: Handle,
  options: ToolOptions,
): Record<string, Tool<Record<string, unknown>, string>> {
  const call: Backend["call"] = (name, input, caller) => node.as(caller)[name](input as never) as Promise<never>;
  const connection = new Connection({ call }, identityOf("fleetmemTools()", options, node));
  const tools = offeredTools(connection.identity).map((ours) => [
    ours.name,
    tool({
      description: ours.description,
      inputSchema: jsonSchema<Record<string, unknown>>(inputSchemaOf(ours, connection.identity) as JSONSchema7),
      async execute(input): Promise<string> {
        const { content, isError } = await callTool(connection, ours, input);
        const text = content.map((part) => (part.type === "text" ? part.text : "")).join("\n");
        // The SDK shows the model a thrown message as the tool's error.
        if (isError) throw new Error(text);
        return text;
      },
    }),
  ]);
  return Object.fromEntries(tools);
}

/** When to use each tool, for the system prompt. */
export function fleetmemInstructions(options: ToolOptions): string {
  return instructionsFor(identityOf("fleetmemInstructions()", options));
}
