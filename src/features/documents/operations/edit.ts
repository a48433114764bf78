import * as z from "zod";
import type { Call } from "../../../call/call.js";
import * as fields from "../../../call/fields.js";
import { operation } from "../../../call/operation.js";
import { confirmedShape } from "../../../call/shapes.js";
import { type WriteParts, writeSteps } from "../../../call/write.js";
import { LIMITS } from "../../../limits.js";
import { ACTION, type Action } from "../../../log/header.js";
import { agentName } from "../../../names.js";
import type { Step, Writing } from "../../../records/step.js";
import { documentId } from "../document.js";
import { type Edit, planAppend, planDeletion, planResolution, planTransfer, planWrite } from "../edits.js";
import * as state from "../fields.js";
import { ownerWarnings, warningsSchema } from "../hand-over.js";
import { documentPath } from "../path.js";
import { type SavedDocument, savedDocument, savedDocumentShape } from "../saved.js";

interface EditInput extends Partial<Edit> {
  path: string;
  session?: string | undefined;
  key?: string | undefined;
  allowSecret?: boolean | undefined;
}

type Edited = SavedDocument & { created: boolean; copies: number; warnings?: string[] | undefined };

export function editOf({ path, text = "", base, owner, open }: EditInput): Edit {
  return { path: documentPath(path), text, base, owner: owner === undefined ? undefined : agentName(owner), open };
}

function editDocument(
  call: Call<WriteParts>,
  input: EditInput,
  [name, action]: [string, Action],
  plan: (writing: Writing, edit: Edit) => Step,
): Promise<Edited> {
  const author = call.author(input);
  const edit = editOf(input);
  call.refuseSecrets([edit.path, edit.text], input.allowSecret || action === ACTION.forget);
  return writeSteps(call, {
    author,
    key: input.key,
    request: [name, edit],
    recognises: ([change]) => change?.record === documentId(author.workspace, edit.path) && change.action === action,
    plan: (writing) => [plan(writing, edit)],
    saved: (reader, { version }) => ({
      ...savedDocument(reader, edit.path, version),
      ...ownerWarnings(reader, [edit]),
    }),
  });
}

const output = (): z.ZodType<Edited> =>
  z.object({ ...savedDocumentShape(), ...confirmedShape(), warnings: warningsSchema() });

const wholeText = z.strictObject({ ...state.edit, ...fields.textWrite });

export const stateWrite = operation({
  summary: "Make a document, or replace the version that you read",
  access: "write",
  input: wholeText,
  output,
  run: (call: Call<WriteParts>, input) => editDocument(call, input, ["stateWrite", ACTION.put], planWrite),
});

export const stateAppend = operation({
  summary: "Add lines to a document; appends need no base and never conflict",
  access: "write",
  input: z.strictObject({
    path: state.path,
    text: fields.prose(LIMITS.documentTextBytes).describe("The lines to add"),
    ...fields.textWrite,
  }),
  output,
  run: (call: Call<WriteParts>, input) => editDocument(call, input, ["stateAppend", ACTION.append], planAppend),
});

export const stateResolve = operation({
  summary: "Replace all the versions of a document in conflict with one text",
  access: "write",
  input: wholeText,
  output,
  run: (call: Call<WriteParts>, input) => editDocument(call, input, ["stateResolve", ACTION.put], planResolution),
});

export const stateTransfer = operation({
  summary: "Give a document to another agent, or take it back before that agent has written to it",
  access: "write",
  input: z.strictObject({
    path: state.path,
    owner: z.string().describe("The agent that gets it"),
    base: state.base,
    ...fields.writeFields,
  }),
  output,
  run: (call: Call<WriteParts>, input) =>
    editDocument(call, input, ["stateTransfer", ACTION.put], (writing, { path, base }) =>
      planTransfer(writing, path, agentName(input.owner), base),
    ),
});

export const stateDelete = operation({
  summary: "Delete a document, keeping its history",
  access: "write",
  input: z.strictObject({ path: state.path, base: state.base, ...fields.writeFields }),
  output,
  run: (call: Call<WriteParts>, input) =>
    editDocument(call, input, ["stateDelete", ACTION.forget], (writing, { path, base }) =>
      planDeletion(writing, path, base),
    ),
});
