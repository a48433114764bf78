import * as z from "zod";
import type { Call } from "../../call/call.js";
import * as fields from "../../call/fields.js";
import type { Infer } from "../../call/shapes.js";
import { reworded } from "../../call/wording.js";
import { recordOf, type StepWrite, type WriteParts } from "../../call/write.js";
import { FleetmemError } from "../../errors.js";
import { planDecisions } from "../../features/decisions/decisions.js";
import { decisionFields } from "../../features/decisions/fields.js";
import { DECISION } from "../../features/decisions/kinds.js";
import { type DecisionParts, savedDecision, savedDecisionShape } from "../../features/decisions/operations.js";
import { documentId } from "../../features/documents/document.js";
import { type Edit, planAppend, planWrite, takenPaths } from "../../features/documents/edits.js";
import * as state from "../../features/documents/fields.js";
import { ownerWarnings, warningsSchema } from "../../features/documents/hand-over.js";
import { DOCUMENT } from "../../features/documents/kinds.js";
import { editOf } from "../../features/documents/operations/edit.js";
import { savedDocument, savedDocumentShape } from "../../features/documents/saved.js";
import { metaField } from "../../features/memory/fields.js";
import { MEMORY } from "../../features/memory/kinds.js";
import type { NewMemory } from "../../features/memory/memory.js";
import { planMemories } from "../../features/memory/remember.js";
import { replacing } from "../../features/memory/replacing.js";
import { canonicalJson } from "../../json.js";
import { LIMITS } from "../../limits.js";
import type { Kind } from "../../log/header.js";
import type { Author, FrameId, RecordId } from "../../names.js";
import { isDraft, type Step } from "../../records/step.js";
import type { Committed } from "../../records/writer.js";

export type WriteBackParts = WriteParts & DecisionParts;

const document = fields.entry({
  ...state.edit,
  append: fields.flag.optional().describe("Add the text to the document instead of replacing it"),
});

const memory = fields.entry({
  text: fields.prose(LIMITS.memoryTextBytes),
  subject: z.string().optional().describe("Who or what it is about"),
  tags: fields.tags.optional(),
  pin: fields.flag.optional(),
  at: fields.time.optional(),
  expires: fields.duration.optional(),
  meta: metaField.optional(),
  replaces: fields.replaces.optional(),
});

/** Runs one part's check, and names that part in its error. */
function part<T>(name: string, check: () => T): T {
  try {
    return check();
  } catch (error) {
    if (!(error instanceof FleetmemError)) throw error;
    throw reworded(error, `The whole write-back was refused, because of ${name}. ${error.message}`, { part: name });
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

/** A record that the call wrote or repeated, and the frame that holds that version. */
interface Stored {
  id: RecordId;
  frame: FrameId;
}

export const writeBackFields = {
  documents: fields.listOf(document, LIMITS.frameChanges).optional(),
  decisions: fields.listOf(fields.entry(decisionFields), LIMITS.writeBackDecisions).optional(),
  memories: fields.listOf(memory, LIMITS.frameChanges).optional(),
};

export function writtenBackShape() {
  return {
    documents: z.array(z.object(savedDocumentShape())),
    decisions: z.array(z.object(savedDecisionShape())),
    memories: z.array(z.object({ id: z.string(), version: z.string() })),
    version: z.string().describe("The frame that holds all of it"),
    warnings: warningsSchema(),
  };
}

type WriteBackInput = z.output<z.ZodObject<typeof writeBackFields>> & {
  key?: string | undefined;
  allowSecret?: boolean | undefined;
};

/** Checks a write-back's parts, and plans them as one frame. */
export function prepareWriteBack(
  call: Call<WriteBackParts>,
  author: Author,
  input: WriteBackInput,
): StepWrite<Infer<typeof writtenBackShape>> {
  const { allowSecret, decisions = [] } = input;
  const edits = editsOf(call, input.documents ?? [], allowSecret);
  for (const [index, decision] of decisions.entries()) {
    part(`decisions[${index}]`, () => call.refuseSecrets(decision, allowSecret));
  }
  const memories = (input.memories ?? []).map(({ expires, ...given }, index) =>
    part(`memories[${index}]`, (): NewMemory => {
      call.refuseSecrets(given, allowSecret);
      const { subject } = call.memoryAuthor({ session: author.session, subject: given.subject });
      return {
        ...given,
        subject,
        expiresInMs: expires,
        ...(given.replaces && replacing(call, author.workspace, given)),
      };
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
  const stored = (kind: Kind, frame: Committed, steps: readonly Step[] | undefined): Stored[] =>
    steps?.map((step) => ({
      id: recordOf(call, author.workspace, step),
      frame: isDraft(step) ? frame.version : step.id,
    })) ??
    frame.changes.filter((change) => change.kind === kind).map(({ record }) => ({ id: record, frame: frame.version }));

  return {
    author,
    key: input.key,
    request: ["writeBack", edits, decisions, memories.map(({ replacesPinned: _, ...asked }) => asked)],
    recognises: (changes) =>
      changes.length === edits.length + decisions.length + memories.length &&
      changes.every(({ kind, record }) => kind !== DOCUMENT || paths.has(record)),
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
    saved(reader, committed) {
      const { steps } = committed;
      const firstMemory = edits.length + decisions.length;
      return {
        documents: edits.map(({ path }, index) => {
          const step = steps?.[index];
          return savedDocument(reader, path, step && !isDraft(step) ? step.id : committed.version);
        }),
        decisions: stored(DECISION, committed, steps?.slice(edits.length, firstMemory)).map(({ id }) =>
          savedDecision(call, author.workspace, id),
        ),
        memories: stored(MEMORY, committed, steps?.slice(firstMemory)).map(({ id, frame }) => ({
          id: String(id),
          version: String(frame),
        })),
        version: String(committed.version),
        ...ownerWarnings(reader, edits),
      };
    },
  };
}
