import { isJsonObject, isShallow } from "../json.js";
import { LIMITS } from "../limits.js";
import { decodeBody } from "../log/body.js";
import type { Draft } from "../log/compose.js";
import { ACTION } from "../log/header.js";
import { SLOTS_PER_FRAME } from "../log/sqlite-frames.js";
import type { Store } from "../store/store.js";
import { isKnownField } from "./content.js";
import { isRecordKind } from "./kinds.js";

/** Earliest first. An append is left out: its fields describe the lines that it adds, not the document. */
const BODIES_OF_PUTS = `
  SELECT b.bytes FROM records r CROSS JOIN json_each(?) j CROSS JOIN frames f ON f.id = unhex(j.value)
  CROSS JOIN versions v ON v.ref = r.ref AND v.slot BETWEEN f.seq * ${SLOTS_PER_FRAME} AND (f.seq + 1) * ${SLOTS_PER_FRAME} - 1
  CROSS JOIN bodies b ON b.slot = v.slot
  WHERE r.log = ? AND r.id = unhex(?) AND r.kind = ? AND v.action = ${ACTION.put}
  ORDER BY f.time + v.slot % ${SLOTS_PER_FRAME}, f.id`;

/**
 * Adds to a put the fields that a later release wrote in the puts that it builds on. Where those disagree, the latest
 * wins, as it does in what reads show.
 */
export function withUnknownFields(store: Store, log: number | undefined, draft: Draft): Draft {
  const { record, parents, kind, action, content } = draft;
  if (action !== ACTION.put || parents.length === 0 || !isRecordKind(kind)) return draft;
  const carried = store
    .values<[Buffer]>(BODIES_OF_PUTS)
    .all(JSON.stringify(parents), log, record, kind)
    .map(([body]) => decodeBody(body))
    .filter(isJsonObject)
    .flatMap((fields) => Object.entries(fields))
    // A value too deep to be written again would make the record impossible to change.
    .filter(([name, value]) => !isKnownField(kind, name) && isShallow(value, LIMITS.jsonDepth));
  return carried.length === 0 ? draft : { ...draft, content: { ...Object.fromEntries(carried), ...content } };
}
