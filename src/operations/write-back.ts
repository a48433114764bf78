import * as z from "zod";
import { FleetmemError } from "../errors.js";
import { LIMITS } from "../limits.js";
import { KIND, type Kind } from "../log/header.js";
import { type NewMemory, planMemories } from "../memory/remember.js";
import type { FrameId, RecordId } from "../names.js";
import { canonicalJson } from "../records/content.js";
import type { Committed } from "../records/writer.js";
import { planDecisions } from "../state/decisions.js";
import { documentId } from "../state/document.js";
import { type Edit, planAppend, planWrite, takenPaths } from "../state/edits.js";
import { ownerWarnings } from "../state/hand-over.js";
import { isDraft, type Step } from "../state/step.js";
import type { Call } from "./call.js";
import { savedDecision, savedDecisionShape } from "./decisions.js";
import * as fields from "./fields.js";
import { operation } from "./operation.js";
import { updatedSchema } from "./shapes.js";
import { editOf } from "./state-edits.js";
import * as state from "./state-fields.js";
import { recordOf, savedDocument, writeState } from "./state-frame.js";

const document = state.entry({
  ...state.edit,
  append: fields.flag.optional().describe("Add the text to the document instead of replacing it"),
});

const memory = state.entry({
  text: fields.prose(LIMITS.memoryTextBytes),
  subject: z.string().optional().describe("Who or what it is about"),
  tags: fields.tags.optional(),
  pin: fields.flag.optional(),
  at: fields.time.optional(),
  expires: fields.duration.optional(),
  meta: fields.meta.optional(),
});

/** Runs one part's check, and names that part in its error. */
function part<T>(name: string, check: () => T): T {
  try {
    return check();
  } catch (error) {
    if (!(error instanceof FleetmemError)) throw error;
    const message = `The whole write-back was refused, because of ${name}. ${error.message}`;
    throw new FleetmemError(
      error.code,
      message,
      { text: error.hint, tool: error.toolHint },
      { ...error.details, part: name },
    );
  }
}

function refuseRepeats(list: string, what: string, identities: readonly string[]): void {
  const seen = new Set<string>();
  for (const [index, identity] of identities.entries()) {
    if (seen.size < seen.add(identity).size) continue;
    part(`${list}[${index}]`, () => {
      throw new FleetmemError("invalid_input", `It has the same ${what} as an earlier part.`, "Merge the two.");
    });
  }
}

function editsOf(
  call: Call,
  given: readonly z.output<typeof document>[],
  allowSecret?: boolean,
): (Edit & { append: boolean })[] {
  return given.map(({ append = false, ...input }, index) =>
    part(`documents[${index}]`, () => {
      call.refuseSecrets([input.path, input.text], allowSecret);
      if (append && (input.text.trim() === "" || input.owner !== undefined || input.open)) {
        throw new FleetmemError("invalid_input", "An append takes a path and some text.", "Leave out owner and open.");
      }
      return { ...editOf(input), append };
    }),
  );
}

interface Placed {
  id: RecordId;
  frame: FrameId;
}

export const writeBack = operation({
  summary: "Finish a task: update documents, record decisions and remember results, all or nothing",
  access: "write",
  input: z.strictObject({
    documents: state.listOf(document, LIMITS.frameChanges).optional(),
    decisions: state.listOf(state.entry(state.decision), LIMITS.writeBackDecisions).optional(),
    memories: state.listOf(memory, LIMITS.frameChanges).optional(),
    ...state.textWrite,
  }),
  output: () =>
    z.object({
      documents: z.array(z.object(state.savedDocumentShape())),
      decisions: z.array(z.object(savedDecisionShape())),
      memories: z.array(z.object({ id: z.string(), version: z.string() })),
      version: z.string().describe("The frame that holds all of it"),
      ...state.spreadShape(),
      updated: updatedSchema(),
      warnings: state.warningsSchema(),
    }),
  run(call, input) {
    const author = call.author(input);
    const { allowSecret, decisions = [] } = input;
    const edits = editsOf(call, input.documents ?? [], allowSecret);
    for (const [index, decision] of decisions.entries()) {
      part(`decisions[${index}]`, () => call.refuseSecrets(decision, allowSecret));
    }
    const memories = (input.memories ?? []).map(({ expires, ...given }, index) =>
      part(`memories[${index}]`, (): NewMemory => {
        call.refuseSecrets(given, allowSecret);
        const { subject } = call.memoryAuthor({ session: author.session, subject: given.subject });
        return { ...given, subject, expiresInMs: expires };
      }),
    );
    if (edits.length + decisions.length + memories.length === 0) {
      throw new FleetmemError("invalid_input", "The write-back is empty.", "Give documents, decisions or memories.");
    }
    refuseRepeats(
      "documents",
      "path",
      edits.map(({ path }) => path),
    );
    refuseRepeats("decisions", "words", decisions.map(canonicalJson));
    refuseRepeats(
      "memories",
      "text and subject",
      memories.map(({ subject, text }) => `${subject}\n${text}`),
    );
    const paths = new Set(edits.map(({ path }) => documentId(author.workspace, path)));

    // With a key, every decision and memory is in the frame itself. Without one, some may be in earlier frames.
    const placed = (kind: Kind, frame: Committed, steps: readonly Step[] | undefined): Placed[] =>
      steps?.map((step) => ({
        id: recordOf(call, author.workspace, step),
        frame: isDraft(step) ? frame.version : step.id,
      })) ??
      frame.changes
        .filter((change) => change.kind === kind)
        .map(({ record }) => ({ id: record, frame: frame.version }));

    return writeState(call, {
      author,
      key: input.key,
      request: ["writeBack", edits, decisions, memories],
      recognises: (changes) =>
        changes.length === edits.length + decisions.length + memories.length &&
        changes.every(({ kind, record }) => kind !== KIND.document || paths.has(record)),
      plan(writing) {
        const taken = takenPaths(writing);
        return [
          ...edits.map((edit, index) =>
            part(`documents[${index}]`, () =>
              edit.append ? planAppend(writing, edit) : planWrite(writing, edit, taken),
            ),
          ),
          ...part("decisions", () => planDecisions(writing, decisions)),
          ...part("memories", () => planMemories(writing, memories)).map(({ step }) => step),
        ];
      },
      saved(shelf, committed, steps) {
        const firstMemory = edits.length + decisions.length;
        return {
          documents: edits.map(({ path }, index) => {
            const step = steps?.[index];
            return savedDocument(shelf, path, step && !isDraft(step) ? step.id : committed.version);
          }),
          decisions: placed(KIND.decision, committed, steps?.slice(edits.length, firstMemory)).map(({ id }) =>
            savedDecision(call, shelf, id),
          ),
          memories: placed(KIND.memory, committed, steps?.slice(firstMemory)).map(({ id, frame }) => ({
            id: String(id),
            version: String(frame),
          })),
          version: String(committed.version),
          ...ownerWarnings(shelf, edits),
        };
      },
    });
  },
});
