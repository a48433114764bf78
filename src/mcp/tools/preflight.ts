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

export const brief: Tool = {
  name: "brief",
  description: "Get up to date: open loops, where the last sessions stopped, shared state, pinned memories and rules.",
  effect: "reads",
  isEssential: true,
  operations: [],
  fields: () => ({}),
  unlisted: ["budget", "purpose"],
  async run(connection, args) {
    const { also } = connection.identity;
    const found = await connection.call("brief", { ...args, ...(also.length > 0 && { also }) });
    const { fitBrief } = await import("../../workflows/preflight/brief.js");
    const { text, ...data } = fitBrief({ ...found, budget: Math.min(found.budget, LIMITS.mcpResultBytes / 8) }, "tool");
    return { text, data };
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
