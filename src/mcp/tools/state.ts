import { unwrapped } from "../../call/input.js";
import type { OutputOf } from "../../catalog.js";
import { FleetmemError } from "../../errors.js";
import { LIMITS } from "../../limits.js";
import { shortId } from "../../names.js";
import type { Connection } from "../connection.js";
import { firstThatFit, offsetOf, paged } from "../paging.js";
import { caveats, excerpt, hangingIndent, lines } from "../render.js";
import type { Answer, Arguments, Tool } from "../tool.js";

type State = OutputOf<"stateRead">;
type Document = State["documents"][number] & { nextOffset?: number };
type Proposal = State["proposals"][number];

const DIFF_CHARS = 2000;

/** The other texts of a document stay short beside its own. */
function clipped<Other extends { text: string | null; diff: string | null }>(other: Other): Other {
  const clip = (text: string | null): string | null => text && excerpt(text, DIFF_CHARS);
  return { ...other, text: clip(other.text), diff: clip(other.diff) };
}

function heading({ path, version, owner, open, updatedBy, updatedAt, conflicts }: Document): string {
  const marks = [`owner ${owner}`, open && "open to appends", conflicts.length > 0 && "in conflict"];
  return `${path} (version ${shortId(version)}, ${marks.filter(Boolean).join(", ")}; by ${updatedBy} ${updatedAt.slice(0, 16)})`;
}

/** The text stands as it is, since a model copies it to edit it. Stored text cannot guess the line that ends it. */
function whole(document: Document): string {
  const { text, version, nextOffset, conflicts } = document;
  return lines(
    `--- ${heading(document)}`,
    text.replace(/\n$/, ""),
    `--- end of ${shortId(version)}`,
    nextOffset !== undefined && `Cut short: do not write this back as the whole. Read on with offset ${nextOffset}.`,
    conflicts.map(({ agent, deleted, diff }) =>
      hangingIndent(`Conflicting ${deleted ? "delete" : "version"} by ${agent}${diff ? `:\n${diff.trimEnd()}` : "."}`),
    ),
  );
}

function proposalLine({ id, path, proposedBy, owner, reason, stale, diff }: Proposal, hasDiff: boolean): string {
  const about = `Proposal ${shortId(id)} for ${path} by ${proposedBy}, to ${owner ?? "its owner"}`;
  return hangingIndent(
    lines(`${about}${stale ? " (for an older version)" : ""}${reason ? `: ${reason}` : ""}`, hasDiff && diff.trimEnd()),
  );
}

function answer(state: State & { next?: string | null }, show: "list" | "whole", offset: number): Answer {
  const share = Math.floor(LIMITS.mcpResultBytes / 2 / Math.max(state.documents.length, 1));
  const cut = (document: Document): Document => ({
    ...(show === "list" ? paged(document, 0, share) : paged(document, offset)),
    conflicts: document.conflicts.map(clipped),
  });
  const documents = firstThatFit(state.documents.map(cut));
  const proposals = firstThatFit(state.proposals.map(clipped), LIMITS.mcpResultBytes / 4);
  const left = state.documents.slice(documents.length);
  // A list goes on from the last document shown, whether this result or the operation's page ended it.
  const next = show === "list" && (left.length > 0 || state.next) ? documents.at(-1)?.path : undefined;
  const text = lines(
    documents.length === 0 && "There are no documents. state_write with the action write makes one.",
    documents.map(show === "list" ? heading : whole),
    next && `More did not fit. Pass after: "${next}".`,
    show === "whole" &&
      left.length > 0 &&
      `These did not fit; read them next: ${left.map(({ path }) => path).join(", ")}.`,
    proposals.map((proposal) => proposalLine(proposal, show === "whole")),
    proposals.length < state.proposals.length && `${state.proposals.length - proposals.length} more proposals wait.`,
    state.governor && `Governor: ${state.governor}.`,
    caveats(state),
  );
  return { text, data: { ...state, documents, proposals, omitted: left.length, ...(next && { next }) } };
}

export const stateRead: Tool = {
  name: "state_read",
  description:
    "Read shared documents: what is true now, with the version that state_write needs. With no paths it lists documents and open proposals.",
  effect: "reads",
  operations: ["stateRead", "stateList"],
  fields: () => ({ paths: "Such as active/now.md", purpose: "What you will use it for" }),
  unlisted: ["path", "offset", "fresh", "prefix", "owner", "since", "after"],
  async run(connection, { paths, path, offset, ...rest }) {
    const wanted = [unwrapped(paths), path]
      .flat()
      .filter((entry) => entry !== undefined && entry !== null && entry !== "");
    return wanted.length === 0
      ? answer(await connection.call("stateList", rest), "list", 0)
      : answer(await connection.call("stateRead", { ...rest, paths: wanted }), "whole", offsetOf(offset));
  },
};

const ACTIONS = {
  write: { operation: "stateWrite", done: "Wrote" },
  append: { operation: "stateAppend", done: "Appended to", ignores: ["base"] },
  propose: { operation: "statePropose", done: "Proposed a change to" },
  accept: { operation: "stateAccept", done: "Accepted the proposal for", ignores: ["path"] },
  decline: { operation: "stateDecline", done: "Declined the proposal for", ignores: ["path", "base"] },
  resolve: { operation: "stateResolve", done: "Resolved" },
  transfer: { operation: "stateTransfer", done: "Transferred" },
  delete: { operation: "stateDelete", done: "Deleted" },
} as const;

async function edit(connection: Connection, { action: typed, ...args }: Arguments): Promise<Answer> {
  const name = String(typed).trim().toLowerCase();
  if (!Object.hasOwn(ACTIONS, name)) {
    const hint = `Pass one of: ${Object.keys(ACTIONS).join(", ")}.`;
    throw new FleetmemError("invalid_input", `"action" is ${typed === undefined ? "required" : "unknown"}.`, hint);
  }
  const action = ACTIONS[name as keyof typeof ACTIONS];
  // One schema serves all actions, so models fill in fields that theirs has no use for.
  for (const field of "ignores" in action ? action.ignores : []) delete args[field];
  if (args.text === "" && !["write", "propose", "resolve"].includes(name)) delete args.text;
  const saved = await connection.call(action.operation, args);
  const { warnings } = saved as { warnings?: string[] };
  const outcome =
    "version" in saved
      ? saved.version && name !== "delete" && `Its version is now ${shortId(saved.version)}.`
      : `The proposal ${shortId(saved.id)} waits for ${saved.owner ?? "its owner"}.`;
  return { text: lines(`${action.done} ${saved.path ?? "a document"}.`, outcome, warnings), data: saved };
}

export const stateWrite: Tool = {
  name: "state_write",
  description:
    "Change a shared document. write makes one, or replaces yours given its base. append adds lines. propose asks another owner, who can accept or decline by id. resolve ends a conflict.",
  effect: "changes",
  operations: Object.values(ACTIONS).map(({ operation }) => operation),
  fields: () => ({
    action: { type: "string", enum: Object.keys(ACTIONS), isRequired: true },
    path: "For all but accept and decline",
    text: "The whole text; for append, the new lines",
    base: "The version from state_read",
    id: "A proposal's id",
    owner: "For transfer, or a new document",
  }),
  unlisted: ["key", "open", "reason", "allowSecret"],
  run: edit,
};
