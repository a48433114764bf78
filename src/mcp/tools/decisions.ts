import { unwrapped } from "../../call/input.js";
import { reworded } from "../../call/wording.js";
import type { OutputOf } from "../../catalog.js";
import { asFleetmemError } from "../../errors.js";
import type { SavedDecision } from "../../features/decisions/operations.js";
import { isJsonObject } from "../../json.js";
import { LIMITS } from "../../limits.js";
import { shortId } from "../../names.js";
import type { Connection } from "../connection.js";
import { firstThatFit } from "../paging.js";
import { excerpt, hangingIndent, lines } from "../render.js";
import type { Arguments, Tool } from "../tool.js";

function shortened(saved: SavedDecision, maxBytes: number): SavedDecision {
  const related = saved.related.map((other) => ({
    ...other,
    decision: excerpt(other.decision),
    rationale: excerpt(other.rationale),
    alternativesConsidered: other.alternativesConsidered.map((alternative) => excerpt(alternative)),
  }));
  return { ...saved, related: firstThatFit(related, maxBytes) };
}

function decisionLines({ label, related }: SavedDecision): string {
  return lines(
    `Recorded ${label}.`,
    related.length > 0 && "Earlier decisions that it may repeat or contradict:",
    related.map(({ label: earlier, decidedBy, decision, rationale, supersededByLabel }) => {
      const marks = supersededByLabel ? `${decidedBy}, superseded by ${supersededByLabel}` : decidedBy;
      return hangingIndent(`${earlier} (${marks}): ${decision} Why: ${rationale}`);
    }),
  );
}

export const decide: Tool = {
  name: "decide",
  description:
    "Record a decision and its reason in the shared log. Also returns earlier decisions on the same question.",
  effect: "adds",
  operations: ["decide"],
  fields: () => ({
    decision: {},
    rationale: {},
    alternatives: "",
    supersedes: { type: "string", description: "The label of a decision that it replaces" },
  }),
  unlisted: ["key", "allowSecret"],
  async run(connection, args) {
    const saved = await connection.call("decide", args);
    const data = { ...saved, ...shortened(saved, LIMITS.mcpResultBytes) };
    return { text: decisionLines(data), data };
  },
};

/** A frame belongs to one workspace, so memories about the user follow the rest, in a frame of their own. */
async function writeApart(connection: Connection, args: Arguments): Promise<OutputOf<"writeBack">> {
  const { personal, workspace } = connection.identity;
  const memories = [unwrapped(args.memories)].flat();
  const own = memories.filter(
    (memory) => personal !== workspace && isJsonObject(memory) && connection.personalFor(memory),
  );
  if (own.length === 0) return connection.call("writeBack", args);
  const shared = { ...args, memories: memories.filter((memory) => !own.includes(memory)) };
  const hasShared = [shared.memories, args.documents, args.decisions].some(
    (list) => [unwrapped(list ?? [])].flat().length > 0,
  );
  const first = hasShared ? await connection.call("writeBack", shared) : undefined;
  const second = await connection.call("writeBack", { memories: own, key: args.key }, personal).catch((thrown) => {
    const error = asFleetmemError(thrown);
    throw first ? reworded(error, `All was saved except the memories about the user. ${error.message}`) : error;
  });
  return first ? { ...first, memories: [...first.memories, ...second.memories] } : second;
}

export const writeBack: Tool = {
  name: "write_back",
  description: "Replace documents, record decisions and remember results in one write, all or nothing.",
  effect: "changes",
  operations: ["writeBack"],
  fields: () => ({
    documents: { fields: { path: "", text: "The whole text", base: "The version from state_read" } },
    decisions: { fields: { decision: "", rationale: "" } },
    memories: { fields: { text: "", subject: { description: "", isRequired: true }, replaces: "" } },
  }),
  unlisted: ["key", "allowSecret"],
  async run(connection, args) {
    const saved = await writeApart(connection, args);
    const decisions = saved.decisions.map((one) => shortened(one, LIMITS.mcpResultBytes / saved.decisions.length));
    const text = lines(
      saved.documents.map(({ path, version }) => `Wrote ${path}, now version ${shortId(version)}.`),
      saved.warnings,
      decisions.map(decisionLines),
      saved.memories.length > 0 && `Remembered ${saved.memories.map(({ id }) => shortId(id)).join(", ")}.`,
    );
    return { text, data: { ...saved, decisions } };
  },
};
