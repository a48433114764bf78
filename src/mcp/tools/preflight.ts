import { LIMITS } from "../../limits.js";
import { shortId } from "../../names.js";
import { firstThatFit } from "../paging.js";
import type { Tool } from "../tool.js";

export const preflight: Tool = {
  name: "preflight",
  description: "Check what is still open before you start work: your open loops, recent artifacts and replies owed.",
  effect: "reads",
  operations: [],
  fields: () => ({}),
  async run(connection) {
    const { text: _, ...found } = await connection.call("preflight", { limit: LIMITS.preflightShown });
    const { renderPreflight } = await import("../../workflows/preflight/report.js");
    return { text: renderPreflight(found, "tool"), data: found };
  },
};

export const reconcile: Tool = {
  name: "reconcile",
  description: "Close an obligation: a read that was answered offline, whose data has changed since.",
  effect: "adds",
  isForReaders: true,
  operations: ["reconcile"],
  fields: () => ({ id: "From preflight", note: "What you checked or redid" }),
  async run(connection, args) {
    const { results: _, changes, ...closed } = await connection.call("reconcile", args);
    const data = { ...closed, changes: firstThatFit(changes, LIMITS.mcpResultBytes / 2) };
    return { text: `Closed the obligation ${shortId(closed.id)}.`, data: { ...data, results: [data] } };
  },
};
