import * as z from "zod";
import type { Call } from "../../../call/call.js";
import * as fields from "../../../call/fields.js";
import { operation } from "../../../call/operation.js";
import type { Uses } from "../../../call/parts.js";
import type { CommitParts } from "../../../call/write.js";
import { LIMITS } from "../../../limits.js";
import type { RecordId, Workspace } from "../../../names.js";
import { planImport } from "../../memory/import.js";
import { MEMORY } from "../../memory/kinds.js";
import { personalWorkspace } from "../../workspaces/personal.js";
import { episodeOf } from "../episode.js";
import type { ExtractorParts } from "../extractor/parts.js";

/** Whether the episode is here, and its session has had another turn since. One of the same time is this very turn. */
function wasFollowed({ records, store }: CommitParts, workspace: Workspace, id: RecordId, at?: number): boolean {
  const record = records.find(workspace, id, MEMORY);
  if (at !== undefined && record?.shown?.content?.at === at) return false;
  const query =
    "SELECT 1 FROM records INDEXED BY records_by_session WHERE log = ? AND session = ? AND born > ? AND live = 1 AND episode = 1";
  return record?.forgotten === false && store.sql(query).get(record.log, record.session, record.born) !== undefined;
}

export const episodeAdd = operation({
  summary: "Store one turn of the caller's session in a personal workspace, under the caller's workspace",
  access: "admin",
  input: z.strictObject({
    personal: z.string().optional(),
    asked: z.string().default(""),
    answered: z.string().default(""),
    branch: z.string().optional(),
    files: z.array(z.string()).max(LIMITS.frameChanges).optional(),
    at: fields.time.optional(),
  }),
  output: () => z.object({ id: z.string().nullable(), created: z.boolean() }),
  async run(call: Call<CommitParts & ExtractorParts & Uses<"clock" | "home" | "membership">>, input) {
    const { parts } = call;
    const author = call.author();
    const workspace = personalWorkspace(parts, input.personal);
    const asRepeat = (repeat: number) =>
      episodeOf({ ...author, workspace }, author.workspace, input, { at: input.at, repeat });
    return parts.store.writeAsync(() => {
      let episode = asRepeat(0);
      for (let repeat = 1; episode && wasFollowed(parts, workspace, episode.id, input.at); repeat++)
        episode = asRepeat(repeat);
      if (!episode) return { id: null, created: false };
      // In the same transaction, so that no episode is ever in a log that a peer can read.
      parts.membership.keepPersonal(workspace);
      const { frames } = planImport(parts, [episode], parts.clock.now());
      parts.writer.commitAll(frames);
      if (frames.length > 0) parts.extractionQueue.add(workspace, [episode.id], "hook");
      return { id: String(episode.id), created: frames.length > 0 };
    });
  },
});
