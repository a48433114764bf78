import type { Call } from "../../call/call.js";
import type { Uses } from "../../call/parts.js";
import type { Workspace } from "../../names.js";
import { type NewMemory, requireMemory } from "./memory.js";

type Replacing = Pick<NewMemory, "replaces" | "replacesPinned">;

/** Makes the ids that a caller typed whole. */
export function replacing(
  { parts, about }: Call<Uses<"records" | "store">>,
  workspace: Workspace,
  { replaces }: Replacing,
): Replacing {
  if (!replaces) return {};
  const replaced = parts.store.read(() => replaces.map((id) => requireMemory(parts.records, { workspace, id, about })));
  return {
    replacesPinned: replaced.some(({ shown }) => shown?.content?.pin),
    replaces: [...new Set(replaced.map(({ id }) => id))],
  };
}
