import type { MemberReport } from "../../features/fleet/operations/members.js";
import { shortId } from "../../names.js";
import type { Access } from "../../roster/grant.js";
import { calling } from "../command.js";
import { lines, table } from "../output/layout.js";
import { style } from "../output/terminal.js";

const EPHEMERAL_SHOWN = 20;

function renderAccess({ workspaces, write, agents, admin }: Access): string {
  const where = workspaces?.join(", ") ?? "all workspaces";
  return `${admin ? "admin, " : ""}${write ? "writes" : "reads"} ${where}${write && agents ? ` as ${agents.join(", ")}` : ""}`;
}

function renderGrants({ admitted, access, ephemeral, revokedInPartBy }: MemberReport): string {
  if (!admitted) return style.red("shut out");
  const contested =
    revokedInPartBy && style.yellow(`revoked by ${revokedInPartBy.join(", ")}, whose grant is narrower`);
  return [...new Set(access.map(renderAccess)), ephemeral && "ephemeral", contested].filter(Boolean).join("; ");
}

export const members = calling("members", {
  summary: "List the fleet's nodes and what each may do",
  kind: "node",
  examples: ["members"],
  render({ results }) {
    const older = new Set(results.filter(({ ephemeral }) => ephemeral).slice(0, -EPHEMERAL_SHOWN));
    const rows = results
      .filter((member) => !older.has(member))
      .map((member) => [member.name, shortId(member.fingerprint), renderGrants(member)]);
    return lines(
      table(rows, ["NODE", "KEY", "GRANT"]),
      older.size > 0 && `Older ephemeral nodes: ${older.size}. --json lists them.`,
    );
  },
});
