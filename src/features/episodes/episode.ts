import { LIMITS } from "../../limits.js";
import { derivedRecordId } from "../../log/ids.js";
import type { Author } from "../../names.js";
import type { ImportedMemory } from "../memory/import.js";
import { MEMORY } from "../memory/kinds.js";
import { episodeText, storable, type Turn } from "./turn.js";

/**
 * The memory that records a turn. Undefined if nothing was said. Its id follows from the session and the text, so a
 * turn that is reported twice is stored once, and one that was forgotten does not return. `repeat` counts the times
 * that the session has had the very same turn before.
 */
export function episodeOf(
  author: Author,
  subject: string,
  given: Turn,
  { at, repeat = 0 }: { at?: number | undefined; repeat?: number } = {},
): ImportedMemory | undefined {
  const turn = storable(given);
  if (turn.asked === "" && turn.answered === "") return undefined;
  const text = episodeText(turn);
  return {
    author,
    id: derivedRecordId(
      MEMORY,
      author.workspace,
      "",
      "episode",
      author.session,
      text,
      ...(repeat > 0 ? [String(repeat)] : []),
    ),
    isKeyed: false,
    memory: { text, subject, at, episode: true, expiresInMs: LIMITS.episodeLifeMs },
  };
}
