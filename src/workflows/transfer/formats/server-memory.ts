import { isJsonObject } from "../../../json.js";
import { type Draft, type Entry, type Fields, isBlank, present } from "./entry.js";
import { realNames } from "./own-record.js";

export function isServerMemory(record: Fields): boolean {
  return record.type === "entity" || record.type === "relation" || "observations" in record || "relationType" in record;
}

/** One line of the MCP reference server's graph: a memory per observation or relation, about that entity. */
export function serverMemoryRecord(record: Fields, line: number): Entry[] {
  const { type, ...rest } = record;
  return type === "relation" || "relationType" in record ? [relation(rest, line)] : entity(rest, line);
}

function entity({ name, observations, ...others }: Fields, line: number): Entry[] {
  if (!isWord(name)) return [{ line, reason: 'It is not an entity with a "name", nor a relation.' }];
  const texts = [observations ?? []].flat();
  // An entity with nothing observed still says that it exists, and what it is.
  if (texts.length === 0) texts.push(isWord(others.entityType) ? `${name} (${others.entityType})` : name);
  return texts.map((observation, index) => {
    // Forks of the server keep an observation as an object, with its time.
    const { text, content, timestamp, createdAt, created_at, ...more } = isJsonObject(observation)
      ? observation
      : ({ text: observation } as Fields);
    const [said, at] = [text ?? content, timestamp ?? createdAt ?? created_at];
    if (!isWord(said)) return { line, reason: `Observation ${index + 1} is empty or is not text.` };
    const draft = about(name, said, { ...others, ...more }, line);
    return isBlank(at) ? draft : { ...draft, fields: { ...draft.fields, at }, datedBy: "an observation" };
  });
}

function relation(record: Fields, line: number): Entry {
  const { from, to, relationType } = record;
  if (!isWord(from) || !isWord(to) || !isWord(relationType)) {
    return { line, reason: 'A relation needs "from", "to" and "relationType".' };
  }
  return about(from, `${from} ${relationType} ${to}`, record, line);
}

function about(name: string, text: string, meta: Fields, line: number): Draft {
  const names = realNames({ subject: name });
  return {
    line,
    fields: { text, ...names, meta: present(names.subject ? meta : { name, ...meta }) },
    essence: JSON.stringify([name, text]),
  };
}

function isWord(value: unknown): value is string {
  return typeof value === "string" && !isBlank(value);
}
