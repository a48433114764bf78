// Prints what the example's agents call, and what they read in reply.
import type { CliHome } from "../scripts/fleet/home.js";
import type { McpAgent, ToolResult } from "../scripts/fleet/mcp-client.js";
import type { Json } from "../scripts/fleet/processes.js";
import { shellWord } from "../src/text.js";

let steps = 0;

export function step(title: string): void {
  console.log(`\n${++steps}. ${title}`);
}

function show(call: string, reply: string): void {
  console.log(`\n   ${call.replace(/\b([0-9a-f]{12})[0-9a-f]{20,}/g, "$1")}`);
  console.log(reply.trimEnd().replace(/^(?=.)/gm, "     "));
}

export async function shell(name: string, home: CliHome, args: string[]): Promise<void> {
  const { code, stdout, stderr } = await home.run(args);
  if (code !== 0) throw new Error(stderr);
  show(`${name}$ fleetmem ${args.map(shellWord).join(" ")}`, stdout);
}

export class Agent {
  private constructor(
    private readonly name: string,
    private readonly client: McpAgent,
  ) {}

  static async on(home: CliHome, name: string): Promise<Agent> {
    return new Agent(name, await home.mcp("--agent", name, "--workspace", "ops"));
  }

  /** A call that must succeed. */
  async call(tool: string, args: Record<string, unknown> = {}): Promise<Json> {
    const { isError, text, data } = await this.shown(tool, args);
    if (isError) throw new Error(`${this.name}'s ${tool} failed: ${text}`);
    return data;
  }

  /** A call that must fail. */
  async refused(tool: string, args: Record<string, unknown>): Promise<void> {
    if (!(await this.shown(tool, args)).isError) throw new Error(`${this.name}'s ${tool} was not refused.`);
  }

  async read(paths: string[]): Promise<Json[]> {
    return (await this.call("state_read", { paths })).documents;
  }

  write(action: string, path: string, text: string, read?: { version: string }): Promise<Json> {
    return this.call("state_write", { action, path, text, base: read?.version });
  }

  private async shown(tool: string, args: Record<string, unknown>): Promise<ToolResult> {
    const result = await this.client.call(tool, args);
    show(`${this.name} calls ${tool} ${JSON.stringify(args)}`, result.text);
    return result;
  }
}
