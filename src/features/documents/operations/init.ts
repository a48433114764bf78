import * as z from "zod";
import type { Call } from "../../../call/call.js";
import * as fields from "../../../call/fields.js";
import { operation } from "../../../call/operation.js";
import { confirmedShape } from "../../../call/shapes.js";
import { type WriteParts, writeSteps } from "../../../call/write.js";
import { FleetmemError } from "../../../errors.js";
import { LIMITS } from "../../../limits.js";
import type { Draft } from "../../../log/compose.js";
import { agentName } from "../../../names.js";
import { isDraft, type Step, type Writing } from "../../../records/step.js";
import { governanceOf, governanceShape, planGovernance, settingsOf } from "../../workspaces/governance.js";
import { SETTINGS } from "../../workspaces/kinds.js";
import { type DocumentFields, type DocumentRecord, findDocument, leadOf, liveRows, ownerOf } from "../document.js";
import { planCreation, takenPaths } from "../edits.js";
import * as state from "../fields.js";
import { DOCUMENT, documentVersion } from "../kinds.js";
import { savedDocumentShape } from "../saved.js";
import { TEMPLATE_NAMES, TEMPLATES } from "../templates.js";
import { editOf } from "./edit.js";

/** A token binds its agent, so it must not become a way to take other agents' documents. */
function refuseTakeover(writing: Writing): void {
  if (governanceOf(writing).governor !== null) return;
  const isOthers = ({ ref }: { ref: number }): boolean =>
    ownerOf(writing, writing.records.load(ref) as DocumentRecord) !== writing.author.agent;
  if (!liveRows(writing, DOCUMENT).some(isOthers)) return;
  throw new FleetmemError(
    "forbidden",
    `Other agents own documents in "${writing.workspace}", so a token cannot name its first governor.`,
    "Run `fleetmem state init` on the node itself.",
  );
}

export const stateInit = operation({
  summary: "Name a workspace's governor and make its first documents; those that exist are left alone",
  access: "write",
  input: z.strictObject({
    governor: z.string().describe("The agent that may change any document, and resolves conflicts"),
    deciders: fields.agents.optional().describe("Who records decisions; default: the template's, else anyone"),
    template: z.enum(TEMPLATE_NAMES).optional(),
    documents: fields
      .listOf(
        fields.entry({ path: state.path, text: state.text, owner: state.owner, open: state.open }),
        LIMITS.initDocuments,
      )
      .optional()
      .describe("These replace the template's at the same path. Default owner: the template's, else the governor"),
    ...fields.textWrite,
  }),
  output: () =>
    z.object({
      documents: z.array(z.object({ ...savedDocumentShape(), owner: z.string(), created: z.boolean() })),
      ...governanceShape(),
      ...confirmedShape(),
    }),
  run(call: Call<WriteParts>, input) {
    const author = call.author(input);
    const governor = agentName(input.governor);
    const template = input.template && TEMPLATES[input.template];
    const wanted = new Map<string, DocumentFields>(template?.documents.map((document) => [document.path, document]));
    for (const { path, text, owner, open } of input.documents?.map(editOf) ?? []) {
      call.refuseSecrets([path, text], input.allowSecret);
      const usual = wanted.get(path);
      wanted.set(path, { path, text, owner: owner ?? usual?.owner ?? governor, open: open ?? usual?.open });
    }
    const given = input.deciders?.map(agentName);

    return writeSteps(call, {
      author,
      key: input.key,
      request: ["stateInit", governor, given, [...wanted.values()]],
      recognises: (changes) => changes.every(({ kind }) => kind === SETTINGS || kind === DOCUMENT),
      plan(writing): Step[] {
        if (call.caller.scope) refuseTakeover(writing);
        const current = governanceOf(writing);
        const isNew = (path: string): boolean => !leadOf(findDocument(writing, path));
        // Running it again must not undo the governor's later choice of deciders.
        const isTemplateNew = current.deciders.length === 0 && template?.documents.every(({ path }) => isNew(path));
        const deciders = given ?? (isTemplateNew ? template?.deciders : undefined);
        const taken = takenPaths(writing);
        const drafts: Draft[] = [
          ...planGovernance(writing, { governor, deciders }),
          ...[...wanted.values()].filter(({ path }) => isNew(path)).map((edit) => planCreation(writing, edit, taken)),
        ];
        return [...drafts, ...(settingsOf(writing)?.heads ?? [])];
      },
      saved(reader, { changes, steps }) {
        const made = new Set((steps?.filter(isDraft) ?? changes).map(({ record }) => record));
        const documents = [...wanted.keys()].flatMap((path) => {
          const record = findDocument(reader, path);
          if (!record) return [];
          const owner = ownerOf(reader, record);
          return { id: String(record.id), path, version: documentVersion(record), owner, created: made.has(record.id) };
        });
        return { documents, ...governanceOf(reader) };
      },
    });
  },
});
