import { shortId } from "../../names.js";
import { calling } from "../command.js";
import { renderSaved } from "../output/state.js";
import { style } from "../output/terminal.js";
import { copiesNote, renderWritten } from "../output/writes.js";
import { ALLOW_SECRET } from "../parsing/options.js";

const PATH = { "<path>": "The document, such as active/now.md" };
const WHOLE_TEXT = { ...PATH, "<text>": { help: "The whole text", stdin: "exact" } } as const;
const IF_CURRENT = { "--base <version>": "Refuse unless this version is still current" };
const PROPOSAL = { "<id>": "A proposal's id, or a unique start of it" };

export const write = calling("stateWrite", {
  summary: "Make a document, or replace the version that you read",
  kind: "write",
  args: WHOLE_TEXT,
  options: {
    "--base <version>": "The version that you read; needed unless the document is new",
    "--owner <agent>": "Who owns it (default for a new one: you)",
    "--open": "Let anyone append to it",
    "--no-open": "Let only its owner and the governor append to it",
    ...ALLOW_SECRET,
  },
  examples: ['state write plans/q3.md "# Q3"', "state write active/now.md - --base 3f9c2a71b0d4 < now.md"],
  render: (result) => renderSaved(result, "Wrote"),
});

export const append = calling("stateAppend", {
  summary: "Add lines to a document; needs no base and never conflicts",
  kind: "write",
  args: { ...PATH, "<text>": { help: "The lines to add", stdin: "text" } },
  options: ALLOW_SECRET,
  examples: ['state append active/inbox.md "- Staging deploys time out."'],
  render: (result) => renderSaved(result, "Appended to"),
});

export const propose = calling("statePropose", {
  summary: "Propose a new text for another agent's document",
  kind: "write",
  args: WHOLE_TEXT,
  options: { "--reason <text>": "Why, for the owner", ...IF_CURRENT, ...ALLOW_SECRET },
  examples: ['state propose active/priorities.md - --reason "Deploys block everything else" < priorities.md'],
  render: (result) => `${renderWritten(result, "Proposed")} It waits for ${result.owner ?? "the owner"}.`,
});

export const accept = calling("stateAccept", {
  summary: "Make a proposal the document's text",
  kind: "write",
  args: PROPOSAL,
  options: { "--base <version>": "The current version, to accept a proposal that was made for an older one" },
  examples: ["state accept 3f9c2a71"],
  render: (result) =>
    `${renderWritten(result, "Accepted")}${result.version ? ` ${result.path} is at version ${style.cyan(shortId(result.version))}.` : ""}`,
});

export const decline = calling("stateDecline", {
  summary: "Decline a proposal, or withdraw your own",
  kind: "write",
  args: PROPOSAL,
  examples: ["state decline 3f9c2a71"],
  render: (result) => renderWritten(result, "Declined"),
});

export const resolve = calling("stateResolve", {
  summary: "Replace all the versions of a document in conflict with one text",
  kind: "write",
  args: WHOLE_TEXT,
  options: { ...IF_CURRENT, "--owner <agent>": "Who owns it from now on", ...ALLOW_SECRET },
  examples: ["state resolve active/now.md - --base 3f9c2a71b0d4 < merged.md"],
  render: (result) => renderSaved(result, "Resolved"),
});

export const transfer = calling("stateTransfer", {
  summary: "Give a document to another agent, or take it back",
  kind: "write",
  args: { ...PATH, "<owner>": "The agent that gets it" },
  options: IF_CURRENT,
  examples: ["state transfer active/risks.md verifier"],
  render: (result) => renderSaved(result, "Transferred"),
});

export const remove = calling("stateDelete", {
  summary: "Delete a document, keeping its history",
  kind: "write",
  args: PATH,
  options: IF_CURRENT,
  examples: ["state delete plans/q2.md"],
  render: ({ path, created, copies }) => `${created ? "Deleted" : "Already deleted"} ${path}${copiesNote(copies)}.`,
});
