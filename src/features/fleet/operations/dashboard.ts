import * as z from "zod";
import type { Call } from "../../../call/call.js";
import * as fields from "../../../call/fields.js";
import { operation } from "../../../call/operation.js";
import type { Uses } from "../../../call/parts.js";
import { isoTime } from "../../../clock.js";
import { FleetmemError } from "../../../errors.js";
import { LIMITS } from "../../../limits.js";
import { type Agent, agentName } from "../../../names.js";
import { setting } from "../../../store/settings.js";
import { issueSignIn } from "../sign-in.js";

/** Whoever owns the home, if they give no name of their own. */
const OPERATOR = "operator";

function pageAt(address: string | null): URL {
  if (address === null) {
    throw new FleetmemError("not_found", "This node has never served the dashboard.", "Start `fleetmem serve` first.");
  }
  const page = URL.parse(address.replace(/\/?$/, "/"));
  if (page?.protocol !== "http:" && page?.protocol !== "https:") {
    const hint = "Serve with --api HOST:PORT, or give --url the http:// or https:// address of a proxy.";
    throw new FleetmemError("invalid_input", `A browser cannot open ${address}.`, hint);
  }
  if (["0.0.0.0", "[::]"].includes(page.hostname)) page.hostname = "127.0.0.1";
  return page;
}

/** For a node on either store. */
export async function signInLink(
  call: Call,
  api: string | null,
  issue: (agent: Agent) => Promise<{ secret: string; expiresAt: number }>,
): Promise<{ url: string; agent: string; expiresAt: string }> {
  const page = pageAt(api);
  const agent = call.agentIfAny() ?? agentName(OPERATOR);
  const { secret, expiresAt } = await issue(agent);
  // A fragment is not sent with the request, so no proxy logs the code and no link preview spends it.
  page.hash = `sign-in=${secret}`;
  return { url: page.href, agent, expiresAt: isoTime(expiresAt) };
}

export const dashboardLink = operation({
  summary: "Make a link that signs in to the dashboard, once",
  access: "admin",
  input: z.strictObject({
    url: z
      .string()
      .max(LIMITS.pathChars)
      .optional()
      .describe("Where the browser reaches the API; default: as last served"),
    readOnly: fields.flag.optional(),
  }),
  output: () => z.object({ url: z.string(), agent: z.string(), expiresAt: z.string() }),
  run(call: Call<Uses<"clock" | "random" | "store">>, { url, readOnly = false }) {
    const { store, random, clock } = call.parts;
    return signInLink(call, url ?? setting(store, "api"), async (agent) => {
      const { secret, token } = issueSignIn(store, random, { agent, readOnly }, clock.now());
      return { secret, expiresAt: token.expiresAt ?? 0 };
    });
  },
});
