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
  unmove: "Moved back",
};

const WHY_LEFT: Partial<typeof DONE> = {
  forget: "in conflict, or gone",
  move: "in conflict, or gone",
  restore: "restored already, or erased",
  tag: `so already, gone, or with ${LIMITS.tags} tags`,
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
  const undo = async (): Promise<string | undefined> => {
    let left = back.reduce((sum, { ids }) => sum + ids.length, 0);
    for (const each of back) for await (const outcome of outcomesOf(each)) left -= outcome.changed;
    return left > 0 ? `Undone, except for ${plural(left, "memory", "memories")} that changed meanwhile.` : undefined;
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
    const rest =
      left > 0
        ? ` Left ${left.toLocaleString("en")}${isWhole ? `: ${WHY_LEFT[step.action] ?? "so already, or gone"}` : ""}.`
        : "";
    if (isWhole || changed > 0)
      wrote(`${DONE[step.action]} ${plural(changed, "memory", "memories")}.${rest}`, changed > 0 ? undo : undefined);
  }
}
