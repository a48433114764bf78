import { onTestFinished } from "vitest";
import { type AsOptions, open } from "../../src/index.js";
import type { TestHome } from "./processes.js";

export interface Attempt extends AsOptions {
  text: string;
  key?: string;
}

const flagsOf = (values: object) =>
  Object.entries(values).flatMap(([name, value]) => (value === undefined ? [] : [`--${name}=${value}`]));

/**
 * `remember` on each surface of one home, whose `serve` answers at `api`. Each gives the result or `{error}`. Identity
 * goes where the surface takes it, and a surface that cannot be set up with it answers with that refusal.
 */
export async function surfacesOf(home: TestHome, api: string) {
  const library = await open({ home: home.dir, worker: false });
  onTestFinished(() => library.close());
  const tokens = new Map();
  const agents = new Map();

  return {
    cli: async ({ text, ...rest }: Attempt) => (await home.run(["remember", text, "--json", ...flagsOf(rest)])).json,

    library: ({ text, key, ...identity }: Attempt) =>
      library
        .as(identity)
        .remember({ text, key })
        .catch((error) => ({ error: error.toJSON() })),

    async http({ agent, workspace, ...body }: Attempt) {
      if (!tokens.has(agent)) tokens.set(agent, home.run(["token", "create", "--json", ...flagsOf({ agent })]));
      const made = (await tokens.get(agent)).json;
      if (made.error) return made;
      const response = await fetch(`${api}/v1/workspaces/${encodeURIComponent(workspace || " ")}/memories`, {
        method: "POST",
        headers: { authorization: `Bearer ${made.token}`, "content-type": "application/json" },
        body: JSON.stringify(body),
      });
      return response.json();
    },

    async mcp({ agent, workspace, session, ...args }: Attempt) {
      const flags = flagsOf({ agent, workspace, session });
      if (!agents.has(`${flags}`)) {
        const started = await home.run(["mcp", "--json", ...flags]);
        if (started.code !== 0) return started.json;
        agents.set(`${flags}`, await home.mcp(...flags));
      }
      return (await agents.get(`${flags}`).call("remember", args)).data;
    },
  };
}
