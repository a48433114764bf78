import * as z from "zod";
import type { Call } from "../../../call/call.js";
import * as fields from "../../../call/fields.js";
import { operation } from "../../../call/operation.js";
import type { Uses } from "../../../call/parts.js";
import type { CommitParts } from "../../../call/write.js";
import { LIMITS } from "../../../limits.js";
import { planImport } from "../../memory/import.js";
import { personalWorkspace } from "../../workspaces/personal.js";
import { episodeOf } from "../episode.js";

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
  async run(call: Call<CommitParts & Uses<"clock" | "membership">>, input) {
    const { parts } = call;
    const author = call.author();
    const workspace = personalWorkspace(parts.membership, input.personal);
    const episode = episodeOf({ ...author, workspace }, author.workspace, input, input.at);
    if (!episode) return { id: null, created: false };
    return parts.store.writeAsync(() => {
      // In the same transaction, so that no episode is ever in a log that a peer can read.
      parts.membership.keepPersonal(workspace);
      const { frames } = planImport(parts, [episode], parts.clock.now());
      parts.writer.commitAll(frames);
      return { id: String(episode.id), created: frames.length > 0 };
    });
  },
});
