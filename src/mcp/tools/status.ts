import { firstThatFit } from "../paging.js";
import { lines } from "../render.js";
import type { Tool } from "../tool.js";

export const status: Tool = {
  name: "status",
  description: "Show whether this machine is in touch with the fleet, and how many writes are still unsent.",
  effect: "reads",
  operations: [],
  fields: () => ({}),
  async run(connection) {
    const report = await connection.call("status", {});
    const { agent, workspace, session } = connection.identity;
    const text = lines(
      `You are ${agent} in ${workspace}, session ${session}.`,
      `Node ${report.name} (${report.mode}): ${report.pending} writes unsent.`,
      report.needsReseed && "This node must reseed.",
      report.unread > 0 && `${report.unread} writes cannot be read until fleetmem is upgraded here.`,
      report.links.map(
        ({ address, state, lastSyncAt }) => `Link ${address}: ${state}, last sync ${lastSyncAt ?? "never"}.`,
      ),
      (report.vaults ?? []).map(
        ({ workspaces, state, lastSyncAt }) =>
          `Vault for ${workspaces.join(", ")}: ${state}, last sync ${lastSyncAt ?? "never"}.`,
      ),
      report.workspaces.map(
        ({ name, memories, conflicts, whyLocal }) =>
          `${name}: ${memories} memories, ${conflicts} conflicts.${whyLocal ? ` ${whyLocal.message} ${whyLocal.hint}` : ""}`,
      ),
    );
    return { text, data: { ...report, edges: firstThatFit(report.edges) } };
  },
};
