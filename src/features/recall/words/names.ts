import type { Store } from "../../../store/store.js";
import { termsOf } from "./terms.js";

const IS_SUBJECT = "SELECT 1 FROM records WHERE log = ? AND subject = ? AND live = 1";
/** A capitalised word within a sentence, with any "'s". */
const NAME = /(?<=[a-z,] )([A-Z][a-z]+)(?:['’]s)?\b/g;
const MOST_NAMES = 8;

/**
 * The query without the names of subjects, for its vector. A name outweighs the rest of a short text, so the closest
 * vectors would be all that mention the person. The name still counts among the query's words.
 */
export function withoutNames(store: Store, logs: readonly number[], text: string): string {
  let names = 0;
  const isSubject = (name: string): boolean =>
    names++ < MOST_NAMES && logs.some((log) => store.sql(IS_SUBJECT).get(log, name));
  const rest = text.replace(NAME, (found, name: string) => (isSubject(name) ? "" : found));
  return rest === text || termsOf(rest).words.length > 0 ? rest : text;
}
