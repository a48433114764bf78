import * as z from "zod";
import type { Call } from "../../../call/call.js";
import * as fields from "../../../call/fields.js";
import { operation } from "../../../call/operation.js";
import { confirmedShape, updatedSchema } from "../../../call/shapes.js";
import { onlyRecordOf, type WriteParts, writeSteps } from "../../../call/write.js";
import { LIMITS } from "../../../limits.js";
import { ACTION } from "../../../log/header.js";
import { findDocument, versionAfter } from "../document.js";
import * as state from "../fields.js";
import { PROPOSAL } from "../kinds.js";
import { documentPath } from "../path.js";
import { addresseeOf, type Outcome, planClosing, planProposal, proposedPath, requireProposal } from "../proposals.js";

interface ClosedProposal {
  id: string;
  /** Null once the proposal's text is collected. */
  path: string | null;
  /** The document's version after the call. */
  version: string | null;
  created: boolean;
  copies: number;
}

export const statePropose = operation({
  summary: "Propose a new text for a document that another agent owns",
  access: "write",
  input: z.strictObject({
    path: state.path,
    text: state.text,
    base: state.base,
    reason: fields.text(LIMITS.alternativeBytes).optional().describe("Why, for the owner"),
    ...fields.textWrite,
  }),
  output: () =>
    z.object({
      id: z.string(),
      path: z.string(),
      owner: z.string().nullable(),
      ...confirmedShape(),
      updated: updatedSchema(),
    }),
  run(call: Call<WriteParts>, input) {
    const author = call.author(input);
    const proposal = { path: documentPath(input.path), text: input.text, base: input.base, reason: input.reason };
    call.refuseSecrets([proposal.text, proposal.reason], input.allowSecret);
    return writeSteps(call, {
      author,
      key: input.key,
      request: ["statePropose", proposal],
      recognises: ([change]) => change?.kind === PROPOSAL && change.action === ACTION.put,
      plan: (writing) => [planProposal(writing, proposal)],
      saved: (reader, committed) => ({
        id: String(onlyRecordOf(call, committed)),
        path: proposal.path,
        owner: addresseeOf(reader, findDocument(reader, proposal.path)),
      }),
    });
  },
});

function closeProposal(
  call: Call<WriteParts>,
  input: { id: string; base?: string | undefined; session?: string | undefined; key?: string | undefined },
  outcome: Outcome,
): Promise<ClosedProposal> {
  const id = input.id.toLowerCase();
  return writeSteps(call, {
    author: call.author(input),
    key: input.key,
    request: [outcome, id, input.base],
    recognises: (changes) =>
      changes.length === (outcome === "accepted" ? 2 : 1) &&
      changes.some(({ record, action }) => record.startsWith(id) && action === ACTION.forget),
    plan: (writing) => planClosing(writing, id, outcome, input.base),
    saved(reader, committed) {
      const proposal = requireProposal(reader, id);
      const path = proposedPath(reader, proposal) ?? null;
      const document = path === null ? undefined : findDocument(reader, path);
      return { id: proposal.id, path, version: document ? versionAfter(reader, document, committed.version) : null };
    },
  });
}

const proposalId = fields.id.describe("A proposal's id, or a unique start of it");

const output = (): z.ZodType<ClosedProposal> =>
  z.object({ id: z.string(), path: z.string().nullable(), version: z.string().nullable(), ...confirmedShape() });

export const stateAccept = operation({
  summary: "Make a proposal the document's text",
  access: "write",
  input: z.strictObject({
    id: proposalId,
    base: state.base.describe("The current version, to accept a proposal that was made for an older one"),
    ...fields.writeFields,
  }),
  output,
  run: (call: Call<WriteParts>, input) => closeProposal(call, input, "accepted"),
});

export const stateDecline = operation({
  summary: "Close a proposal without changing the document",
  access: "write",
  input: z.strictObject({ id: proposalId, ...fields.writeFields }),
  output,
  run: (call: Call<WriteParts>, input) => closeProposal(call, input, "declined"),
});
