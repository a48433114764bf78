import { replaces as replacesField } from "../../call/fields.js";
import type { ReadReport } from "../../features/guard/shapes.js";
import { MATCH_WARNINGS, type Match } from "../../features/recall/ranking/match.js";
import { LIMITS } from "../../limits.js";
import { shortId } from "../../names.js";
import type { Memory } from "../../records/report.js";
import type { Connection } from "../connection.js";
import { firstThatFit, offsetOf, paged } from "../paging.js";
import { caveats, excerpt, lines, memoryLine } from "../render.js";
import type { Arguments, Tool } from "../tool.js";

const LISTED = 10;
const WRITE_FIELDS = ["key", "at", "expires", "meta", "allowSecret"];

/** A memory replaces only those of its own workspace, so a shared one that a personal one outdates is forgotten instead. */
async function apartFromShared(
  connection: Connection,
  given: unknown,
): Promise<{ replaces: unknown; shared: string[] }> {
  const { personal, workspace } = connection.identity;
  const ids = personal === workspace ? undefined : replacesField.safeParse(given).data;
  if (!ids) return { replaces: given, shared: [] };
  const found = await Promise.all(ids.map((id) => connection.call("get", { id }).catch(() => undefined)));
  const shared = found.flatMap((memory) => (memory?.kind === "memory" ? memory.id : []));
  return { replaces: ids.filter((_, place) => found[place]?.kind !== "memory"), shared };
}

export const remember: Tool = {
  name: "remember",
  description:
    "Store one lasting fact, preference or lesson. Also returns similar memories, which it may make outdated.",
  effect: "adds",
  isEssential: true,
  keepsToSubject: true,
  operations: ["remember"],
  fields: ({ workspace, also, user, about, personal }) => ({
    text: "One fact, in words that make sense on their own",
    subject: {
      description: `Who or what it is about, by name${user ? ` (the user is "${user}"${personal ? ", which stays private" : ""})` : ', never just "user"'}`,
      isRequired: !about,
    },
    tags: "",
    replaces: "Ids of memories that this makes outdated",
    pin: "Show it at the start of every session",
    ...(workspace &&
      also.length > 0 && {
        workspace: { type: "string", description: `Default: ${workspace}`, enum: [workspace, ...also] },
      }),
  }),
  unlisted: [...WRITE_FIELDS, "workspace"],
  async run(connection, { workspace, ...memory }) {
    const target = connection.personalFor(memory) ?? (workspace === undefined ? undefined : String(workspace));
    const isPersonal = target !== undefined && target === connection.identity.personal;
    const { replaces, shared } = isPersonal
      ? await apartFromShared(connection, memory.replaces)
      : { replaces: memory.replaces, shared: [] };
    const { similar: found = [], ...saved } = await connection.call(
      "remember",
      { ...memory, replaces, similar: true },
      target,
    );
    for (const id of shared) await connection.call("forget", { id });
    const similar = firstThatFit(found.map((other) => ({ ...other, text: excerpt(other.text) })));
    const text = lines(
      `${saved.created ? "Remembered" : "Already remembered"} as ${shortId(saved.id)}${saved.updated ? ", and now updated" : ""}.`,
      isPersonal && "It is personal: the team does not see it. For a fact of the project, use another subject.",
      shared.length > 0 && `Forgot ${shared.map(shortId).join(", ")}, which the team had.`,
      similar.length > 0 &&
        `Similar memories. If this makes one outdated, call revise with id "${shortId(saved.id)}" and replaces ["its id"]:`,
      similar.map((other) => memoryLine(other, connection.identity)),
    );
    return { text, data: { ...saved, similar } };
  },
};

async function newest(connection: Connection, args: Arguments): Promise<{ results: Memory[] } & ReadReport> {
  const input = { ...args, limit: Number(args.limit) === 0 ? LISTED : (args.limit ?? LISTED) };
  const { next: _, ...own } = await connection.call("list", input);
  const { also, personal, workspace } = connection.identity;
  // A personal workspace has every project's episodes.
  const inputFor = (name: string): object =>
    name === personal && args.kind === "episode" ? { ...input, about: workspace } : input;
  const others = await Promise.all(also.map((name) => connection.call("list", inputFor(name), name)));
  const pages = [own, ...others];
  const results = pages.flatMap((page) => page.results).sort((a, b) => Date.parse(b.at) - Date.parse(a.at));
  const total = pages.reduce((sum, page) => sum + page.total, 0);
  return Object.assign(own, { total, results: results.slice(0, Math.min(Number(input.limit), LIMITS.listResults)) });
}

async function find(
  connection: Connection,
  args: Arguments,
): Promise<{ results: Memory[]; match?: Match } & ReadReport> {
  const { id, query, past, ...filters } = args;
  const { also } = connection.identity;
  if (id !== undefined) {
    const input = { id, also, fresh: args.fresh, purpose: args.purpose };
    const { freshness, notice, guard, ...memory } = await connection.call("get", input);
    return { results: [memory], freshness, notice, guard };
  }
  const isBlank = query === undefined || (typeof query === "string" && query.trim() === "");
  return isBlank ? newest(connection, filters) : connection.call("recall", { ...filters, query, past, also });
}

export const recall: Tool = {
  name: "recall",
  description:
    "Search memories, decisions, documents and past sessions. With an id it reads that record; with no query it lists the newest.",
  effect: "reads",
  isEssential: true,
  keepsToSubject: true,
  operations: ["recall", "get", "list"],
  fields: () => ({
    query: "A question or plain words",
    id: "",
    limit: "Default: 10",
    about: {},
    tag: { type: "string", description: "" },
    since: "A date, or an age such as 7d",
    past: "Include replaced memories",
    fresh: "Catch up with other machines first",
  }),
  unlisted: ["offset", "by", "kind", "inSession", "until", "pinned", "budget", "mode", "purpose", "subject"],
  async run(connection, { offset, ...args }) {
    const found = await find(connection, args);
    const start = args.id === undefined ? 0 : offsetOf(offset);
    const results = firstThatFit(found.results.map((memory) => paged(memory, start)));
    const cut = found.results.length - results.length;
    const text = lines(
      results.length === 0 ? "Nothing found." : found.match && MATCH_WARNINGS[found.match],
      results.map((memory) =>
        lines(
          memoryLine(memory, connection.identity),
          memory.nextOffset !== undefined &&
            `Cut short. For more, call recall with this id and offset ${memory.nextOffset}.`,
        ),
      ),
      cut > 0 && `${cut} more did not fit. Narrow the query.`,
      caveats(found),
    );
    const omitted = cut + ("omitted" in found ? Number(found.omitted) : 0);
    return { text, data: { ...found, results, omitted } };
  },
};

export const revise: Tool = {
  name: "revise",
  description: "Correct a memory's text, or say which memories it replaces. This also settles conflicting versions.",
  effect: "changes",
  keepsToSubject: true,
  operations: ["revise"],
  fields: () => ({ id: "", text: "The whole new text", replaces: "Ids of memories that it makes outdated" }),
  unlisted: [...WRITE_FIELDS, "tags", "pin", "base", "newSubject"],
  async run(connection, args) {
    const saved = await connection.callWhereFound("revise", args);
    return { text: `${saved.created ? "Revised" : "Already revised:"} ${shortId(saved.id)}.`, data: saved };
  },
};

export const forget: Tool = {
  name: "forget",
  description: "Forget a memory for all agents, when it is false or the user asks.",
  effect: "changes",
  keepsToSubject: true,
  operations: ["forget"],
  fields: () => ({ id: "" }),
  unlisted: ["key"],
  async run(connection, args) {
    const saved = await connection.callWhereFound("forget", args);
    return { text: `Forgot ${shortId(String(saved.id))}.`, data: saved };
  },
};
