import * as z from "zod";
import { LIMITS } from "../limits.js";
import { ACTION, KIND } from "../log/header.js";
import { findDocument, versionAfter } from "../state/document.js";
import { documentPath } from "../state/path.js";
import {
  addresseeOf,
  type Outcome,
  planProposal,
  planSettlement,
  proposedPath,
  requireProposal,
} from "../state/proposals.js";
import type { Call } from "./call.js";
import * as fields from "./fields.js";
import { operation } from "./operation.js";
import { updatedSchema } from "./shapes.js";
import * as state from "./state-fields.js";
import { recordOf, writeState } from "./state-frame.js";

interface Settled {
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
    ...state.textWrite,
  }),
  output: () =>
    z.object({
      id: z.string(),
      path: z.string(),
      owner: z.string().nullable(),
      ...state.spreadShape(),
      updated: updatedSchema(),
    }),
  run(call, input) {
    const author = call.author(input);
    const proposal = { path: documentPath(input.path), text: input.text, base: input.base, reason: input.reason };
    call.refuseSecrets([proposal.text, proposal.reason], input.allowSecret);
    return writeState(call, {
      author,
      key: input.key,
      request: ["statePropose", proposal],
      recognises: ([change]) => change?.kind === KIND.proposal && change.action === ACTION.put,
      plan: (writing) => [planProposal(writing, proposal)],
      saved: (shelf, { changes }, [step] = []) => ({
        id: String(step ? recordOf(call, author.workspace, step) : changes[0]?.record),
        path: proposal.path,
        owner: addresseeOf(shelf, findDocument(shelf, proposal.path)),
      }),
    });
  },
});

function settle(
  call: Call,
  input: { id: string; base?: string | undefined; session?: string | undefined; key?: string | undefined },
  outcome: Outcome,
): Promise<Settled> {
  const id = input.id.toLowerCase();
  return writeState(call, {
    author: call.author(input),
    key: input.key,
    request: [outcome, id, input.base],
    recognises: (changes) =>
      changes.length === (outcome === "accepted" ? 2 : 1) &&
      changes.some(({ record, action }) => record.startsWith(id) && action === ACTION.forget),
    plan: (writing) => planSettlement(writing, id, outcome, input.base),
    saved(shelf, committed) {
      const proposal = requireProposal(shelf, id);
      const path = proposedPath(shelf, proposal) ?? null;
      const document = path === null ? undefined : findDocument(shelf, path);
      return { id: proposal.id, path, version: document ? versionAfter(shelf, document, committed.version) : null };
    },
  });
}

const proposalId = fields.id.describe("A proposal's id, or a unique start of it");

const output = (): z.ZodType<Settled> =>
  z.object({ id: z.string(), path: z.string().nullable(), version: z.string().nullable(), ...state.spreadShape() });

export const stateAccept = operation({
  summary: "Make a proposal the document's text",
  access: "write",
  input: z.strictObject({
    id: proposalId,
    base: state.base.describe("The current version, to accept a proposal that was made for an older one"),
    ...fields.writeFields,
  }),
  output,
  run: (call, input) => settle(call, input, "accepted"),
});

export const stateDecline = operation({
  summary: "Close a proposal without changing the document",
  access: "write",
  input: z.strictObject({ id: proposalId, ...fields.writeFields }),
  output,
  run: (call, input) => settle(call, input, "declined"),
});
