import type { Call } from "../../../call/call.js";
import type { Uses } from "../../../call/parts.js";
import { LIMITS } from "../../../limits.js";
import type { RecordId, Workspace } from "../../../names.js";
import { Replacements } from "../../../records/replacements.js";
import { type Memory, memoryOf } from "../../../records/report.js";
import { MEMORY } from "../../memory/kinds.js";
import { similarRecords } from "../current/similar.js";
import type { RecallParts } from "../parts.js";

export type SimilarParts = RecallParts & Uses<"clock" | "membership">;

/** For a memory that has been written. If its vector does not come in time, words alone count. */
export async function similarMemories(
  { parts, caller, about }: Call<SimilarParts>,
  workspace: Workspace,
  { id, text }: { id: string; text: string },
): Promise<Memory[]> {
  const { store, records, embeddings, clock } = parts;
  const logs = [records.logOf(workspace) ?? 0];
  const local = caller.local === true || parts.membership.isPersonal(workspace);
  const asked = { text: () => text, logs, mode: undefined, local, role: "document" } as const;
  const { meaning } = await embeddings.meaning.of(asked);
  return store.read(() => {
    const nowMs = clock.now();
    const record = records.find(workspace, id as RecordId, MEMORY);
    const similar = record ? similarRecords(parts, { record, filters: { about }, meaning, nowMs }) : [];
    const replacements = new Replacements(store, nowMs);
    return similar.slice(0, LIMITS.similarMemories).flatMap((other) => memoryOf(other.record, replacements) ?? []);
  });
}
