import * as z from "zod";
import { Call } from "../../../call/call.js";
import { replicate } from "../../../call/confirmation.js";
import * as fields from "../../../call/fields.js";
import { operation } from "../../../call/operation.js";
import type { Uses } from "../../../call/parts.js";
import type { WriteParts } from "../../../call/write.js";
import { FleetmemError } from "../../../errors.js";
import { type MemoryRecord, requireMemory } from "../../../features/memory/memory.js";
import { lastRestored } from "../../../features/memory/restore.js";
import { LIMITS } from "../../../limits.js";
import type { Author, Workspace } from "../../../names.js";
import type { Records } from "../../../records/records.js";
import { Replacements } from "../../../records/replacements.js";
import { writeInSlices } from "../../../store/pace.js";
import { ACTIONS, merged, PLANNERS, type Step } from "../changes.js";

type Parts = WriteParts & Uses<"clock">;

function targetOf(call: Call, action: Step["action"], to: string | undefined): string {
  if (action === "forget" || action === "restore") return "";
  if (!to)
    throw new FleetmemError("invalid_input", 'Invalid input: "to" is empty.', "Name a tag, a subject or a workspace.");
  call.refuseSecrets(to, false);
  if (action === "subject") return call.memoryAuthor({ subject: to }).subject;
  if (action === "move" || action === "unmove") {
    const workspace = new Call(call.parts, { ...call.caller, workspace: to }).workspace();
    if (workspace !== call.workspace()) return workspace;
    throw new FleetmemError("invalid_input", `They are in "${workspace}" already.`, "Name another workspace.");
  }
  const [tag, other] = fields.tags.safeParse(to).data ?? [];
  if (tag !== undefined && other === undefined) return tag;
  throw new FleetmemError("invalid_input", "That is not one tag.", `Give one, of up to ${LIMITS.tagChars} characters.`);
}

/** Takes from `ids` as many memories as fit in a frame. */
function takeFrame(records: Records, { workspace }: Author, ids: string[]): MemoryRecord[] {
  const memories = new Map<string, MemoryRecord>();
  for (let chars = 0; ids.length > 0 && memories.size < LIMITS.forgetsPerFrame && chars < LIMITS.importBatchBytes; ) {
    const memory = requireMemory(records, { workspace, id: ids.shift() as string });
    memories.set(memory.id, memory);
    // A copy starts from its author's last version, which may be the largest.
    const versions = records.history(lastRestored(records, memory));
    chars += versions.reduce((most, { content }) => Math.max(most, JSON.stringify(content ?? "").length), 0);
  }
  return [...memories.values()];
}

export const curate = operation({
  summary: "Forget, restore, tag or move many memories, and say how to undo it",
  access: "admin",
  input: z.strictObject({
    action: z
      .enum(ACTIONS)
      .describe("`subject` moves them to another subject, `move` to another workspace, and `unmove` undoes that"),
    ids: fields.names(LIMITS.curatedAtOnce, LIMITS.nameChars),
    to: z.string().trim().max(LIMITS.subjectChars).optional().describe("The tag, the subject or the workspace"),
  }),
  output: () =>
    z.object({
      changed: z.number().describe("The others were so already, or could not be"),
      undo: z
        .array(
          z.object({
            workspace: z.string(),
            action: z.enum(ACTIONS),
            ids: z.array(z.string()),
            to: z.string().optional(),
          }),
        )
        .describe("Calls of this operation"),
    }),
  async run(call: Call<Parts>, { action, ...input }) {
    const { parts } = call;
    const { records, writer, frames, clock } = parts;
    const author = call.author();
    const to = targetOf(call, action, input.to);
    // A wrong id must stop the call before it has changed anything.
    const refs = input.ids.map((id) => requireMemory(records, { workspace: author.workspace, id }).ref);
    // Parted from what replaces it, an outdated fact would be current again.
    const chains = new Replacements(parts.store, clock.now());
    const all = action === "move" ? refs.flatMap((ref) => chains.chainOf(ref, LIMITS.chainListed)) : refs;
    const ids = records.idsOf([...new Set(all)]);
    const undo: Step[] = [];
    let changed = 0;
    await writeInSlices(parts, () => {
      const plan = PLANNERS[action]({ parts, author, to, nowMs: clock.now() }, takeFrame(records, author, ids));
      if (plan.drafts.length > 0) writer.commitNow({ author, plan: () => plan.drafts });
      changed += plan.changed.length;
      undo.push(...plan.undo);
      return ids.length > 0;
    });
    const saved = { changed, undo: merged(undo) };
    for (const workspace of new Set(saved.undo.map((step) => step.workspace as Workspace))) {
      const head = frames.logOf(workspace);
      if (head) await replicate(call, head, saved);
    }
    return saved;
  },
});
