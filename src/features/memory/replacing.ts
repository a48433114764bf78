import type { Call } from "../../call/call.js";
import type { Uses } from "../../call/parts.js";
import type { Workspace } from "../../names.js";
import { type NewMemory, requireMemory } from "./memory.js";

type Replacing = Pick<NewMemory, "pin" | "replaces">;

/** Makes the ids that a caller typed whole. A memory that replaces a pinned one takes its place in the brief too. */
export function replacing(
  { parts, about }: Call<Uses<"records" | "store">>,
  workspace: Workspace,
  { pin, replaces }: Replacing,
): Replacing {
  if (!replaces) return { pin };
  const replaced = parts.store.read(() => replaces.map((id) => requireMemory(parts.records, { workspace, id, about })));
  return {
    pin: pin ?? (replaced.some(({ shown }) => shown?.content?.pin) || undefined),
    replaces: [...new Set(replaced.map(({ id }) => id))],
  };
}
