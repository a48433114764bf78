import { LIMITS } from "../../../limits.js";
import type { Step } from "../../../workflows/curation/changes.js";
import { call } from "../api.js";
import type { ViewProps } from "../view.js";
import { plural } from "../wording.js";

const DONE: Record<Step["action"], string> = {
  forget: "Forgot",
  restore: "Restored",
  tag: "Tagged",
  untag: "Untagged",
  subject: "Moved",
  move: "Moved",
};

async function* outcomesOf({ workspace, ids, ...change }: Step): AsyncGenerator<{ changed: number; undo: Step[] }> {
  for (let start = 0; start < ids.length; start += LIMITS.curatedAtOnce)
    yield await call("curate", { ...change, ids: ids.slice(start, start + LIMITS.curatedAtOnce) }, { workspace });
}

/** Changes any number of memories, and offers to undo it. If it fails part of the way, that part can be undone. */
export async function curate(
  step: Step,
  wrote: ViewProps["wrote"],
  onProgress?: (changed: number) => void,
): Promise<void> {
  const back: Step[] = [];
  const undo = async (): Promise<void> => {
    for (const each of back) for await (const _ of outcomesOf(each));
  };
  let [changed, isWhole] = [0, false];
  try {
    for await (const outcome of outcomesOf(step)) {
      changed += outcome.changed;
      back.push(...outcome.undo);
      onProgress?.(changed);
    }
    isWhole = true;
  } finally {
    const left = step.ids.length - changed;
    const why = step.action === "move" ? "forgotten meanwhile, or in conflict" : "so already, or no longer there";
    const rest = left > 0 ? ` Left ${left.toLocaleString("en")}${isWhole ? `: ${why}` : ""}.` : "";
    if (isWhole || changed > 0)
      wrote(`${DONE[step.action]} ${plural(changed, "memory", "memories")}.${rest}`, changed > 0 ? undo : undefined);
  }
}
