import * as fields from "../../../call/fields.js";
import type { Uses } from "../../../call/parts.js";
import { absolutePath, clearable, type Options, serverAddress } from "../../../call/setting.js";
import { LIMITS } from "../../../limits.js";
import { type Settings, saveSetting } from "../../../store/settings.js";
import type { ExtractorParts } from "./parts.js";
import { extractorOf, PERSONAL_NOTICES } from "./settings.js";

type Parts = Uses<"store"> & ExtractorParts;

function saving<Key extends keyof Settings & `extractor.${string}`>(
  key: Key,
): (parts: Parts, value: Settings[Key]) => string[] {
  return ({ store, extractionQueue: queue }, value) => {
    saveSetting(store, key, value);
    const settings = extractorOf(store);
    if (!settings) {
      queue.clear();
      return [];
    }
    // The change may mend what the queue was paused for.
    queue.resume({ retriesFailed: false });
    const { url, model, personal } = settings;
    const isAddress = key === "extractor.url";
    return [
      isAddress &&
        `Episodes written on this node from now on are sent to ${new URL(url).origin}, with related memories.`,
      (isAddress || key === "extractor.personal") && PERSONAL_NOTICES[personal],
      isAddress && model === null && "Most servers also need extractor.model.",
    ].filter((warning) => typeof warning === "string");
  };
}

export const EXTRACTOR_OPTIONS: Options<Parts> = {
  "extractor.url": {
    summary: "A server with OpenAI's chat API that draws facts from new episodes; none turns that off",
    schema: clearable(serverAddress("extractor.keyFile")),
    save: saving("extractor.url"),
  },
  "extractor.model": {
    summary: "The name of the extractor's model",
    schema: clearable(fields.prose(LIMITS.keyChars)),
    save: saving("extractor.model"),
  },
  "extractor.keyFile": {
    summary: "A file that holds the extractor's API key",
    schema: clearable(absolutePath),
    save: saving("extractor.keyFile"),
  },
  "extractor.personal": {
    summary: "Whether personal episodes may be sent to an extractor on another machine",
    schema: fields.flag,
    save: saving("extractor.personal"),
  },
};
