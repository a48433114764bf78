import { Call } from "../../../call/call.js";
import { operation } from "../../../call/operation.js";
import type { Writer } from "../../../records/writer.js";
import type { ExtractorParts } from "../extractor/parts.js";
import { episodeAdd as add } from "./add.js";

type Parts = Parameters<typeof add.run>[0]["parts"] & ExtractorParts;

/** A hook's episode enters the extractor's queue in the transaction that stores it. An imported one never does. */
export const episodeAdd = operation({
  ...add,
  run({ parts, caller, origin }: Call<Parts>, input) {
    const writer: Writer = Object.create(parts.writer);
    writer.commitAll = (frames) => {
      parts.writer.commitAll(frames);
      for (const { author, drafts } of frames) {
        const episodes = drafts.map(({ record }) => record);
        parts.extractionQueue.add(author.workspace, episodes, "hook");
      }
    };
    return add.run(new Call({ ...parts, writer }, caller, origin), input);
  },
});
