import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { CLI, cleanEnv, type Json, type RunOptions } from "./processes.js";

export interface ToolResult {
  isError: boolean;
  /** What the model reads. */
  text: string;
  data: Json;
}

export interface McpAgent {
  call(tool: string, args?: Record<string, unknown>): Promise<ToolResult>;
  /** The `data` of a call that must succeed. */
  data(tool: string, args?: Record<string, unknown>): Promise<Json>;
  /** For what is not a tool call. */
  client: Client;
  pid: number;
  close(): Promise<void>;
}

/** The official SDK's client, on a `fleetmem mcp` process of its own. */
export function connectAgent(args: readonly string[], env: RunOptions["env"], cli = CLI): Promise<McpAgent> {
  return connectServer([cli, "mcp", ...args], env);
}

/** The same, on any server that Node, or another `command`, runs with these arguments. */
export async function connectServer(
  args: string[],
  env: RunOptions["env"],
  stderr: "inherit" | "ignore" = "inherit",
  command = process.execPath,
): Promise<McpAgent> {
  const client = new Client({ name: "fleetmem-example", version: "1.0.0" });
  const transport = new StdioClientTransport({
    command,
    args,
    env: cleanEnv(env),
    stderr,
  });
  await client.connect(transport);
  const call: McpAgent["call"] = async (name, toolArgs = {}) => {
    const result = await client.callTool({ name, arguments: toolArgs });
    const text = (result.content as { text: string }[]).map((part) => part.text).join("\n");
    return { isError: result.isError === true, text, data: result.structuredContent };
  };
  const data: McpAgent["data"] = async (name, toolArgs) => {
    const result = await call(name, toolArgs);
    if (result.isError) throw new Error(`${name} failed: ${result.text}`);
    return result.data;
  };
  return { call, data, client, pid: Number(transport.pid), close: () => client.close() };
}
