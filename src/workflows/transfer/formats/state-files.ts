import { FleetmemError, messageOf } from "../../../errors.js";
import { DECISION_LOG_MARK } from "../../../features/decisions/decision-log.js";
import { documentPath, foldPath } from "../../../features/documents/path.js";
import { TASK_LIST_MARK } from "../../../features/tasks/task-list.js";
import { isJsonObject } from "../../../json.js";
import { LIMITS } from "../../../limits.js";
import { agentName } from "../../../names.js";
import { refuseSecrets } from "../../../records/secrets/secrets.js";
import { type Fields, isBlank } from "./entry.js";
import { filesOf, type Source, type SourceFile } from "./source.js";
import { openText } from "./text.js";

// Files that `state init --from` and `write-back` read, on the caller's own machine.

export interface FolderDocument {
  path: string;
  text: string;
  owner: string | undefined;
  open: boolean | undefined;
}

export interface StateFolder {
  documents: FolderDocument[];
  skipped: { path: string; reason: string }[];
}

async function wholeText(file: SourceFile, maxBytes: number): Promise<string> {
  const name = file.name ?? "Standard input";
  const { chunks, damage } = await openText(file.bytes());
  let text = "";
  let bytes = 0;
  for await (const chunk of chunks) {
    text += chunk;
    bytes += Buffer.byteLength(chunk);
    if (bytes > maxBytes) throw new FleetmemError("too_large", `${name} is over ${maxBytes} bytes.`, "Split it.");
  }
  if (!damage(text) && !text.includes("\0")) return text;
  throw new FleetmemError("invalid_input", `${name} is not UTF-8 text.`, "Save it as UTF-8.");
}

/** The front matter may name the `owner`, and say that the document is `open`. It stays part of the text. */
async function documentOf(file: SourceFile, path: string, text: string): Promise<FolderDocument> {
  const { fields } = (await import("./front-matter.js")).splitFrontMatter(text);
  const { owner, open } = Object.fromEntries(
    Object.entries(fields).map(([name, value]) => [name.toLowerCase(), value]),
  );
  if (!isBlank(owner) && typeof owner !== "string") {
    throw new FleetmemError("invalid_input", `The owner in ${file.name} is not one name.`, "Name one agent.");
  }
  return {
    path,
    text,
    owner: isBlank(owner) ? undefined : agentName(String(owner)),
    open: isBlank(open) ? undefined : /^(true|yes)$/i.test(String(open)),
  };
}

/** One document for each Markdown file. A file that cannot be one is skipped with the reason, and costs no other. */
export async function readStateFolder(dir: string, allowSecret: boolean): Promise<StateFolder> {
  const { isFolder, files } = await filesOf(dir, "markdown");
  if (!isFolder) throw new FleetmemError("invalid_input", `${dir} is not a folder.`, "Name the folder that holds it.");
  const folder: StateFolder = { documents: [], skipped: [] };
  const taken = new Map<string, string>();
  for (const file of files) {
    const name = String(file.name);
    try {
      const path = documentPath(name);
      const twin = taken.get(foldPath(path));
      if (twin) throw new FleetmemError("invalid_input", `It differs from ${twin} only in letter case.`, "Rename it.");
      const whole = await wholeText(file, LIMITS.documentTextBytes);
      const [text = ""] = (whole.split(DECISION_LOG_MARK)[0] ?? "").split(TASK_LIST_MARK);
      if (text === "" && whole !== "") {
        throw new FleetmemError(
          "invalid_input",
          "It is a mirror's decision log or task list.",
          "Move those with export and import.",
        );
      }
      if (!allowSecret) refuseSecrets([path, text]);
      folder.documents.push(await documentOf(file, path, text));
      taken.set(foldPath(path), path);
    } catch (error) {
      if (!(error instanceof FleetmemError)) throw error;
      folder.skipped.push({ path: name, reason: `${error.message} ${error.hint}` });
    }
  }
  if (folder.documents.length > 0) return folder;
  const [first] = folder.skipped;
  throw new FleetmemError(
    "invalid_input",
    `${dir} has no Markdown file that can be a document.`,
    first ? `${first.path}: ${first.reason}` : "Name a folder with .md files in it.",
    { skipped: folder.skipped },
  );
}

const WRITE_BACK_SHAPE =
  'It must be {"documents": [{"path", "text", "base"}], "decisions": [{"decision", "rationale"}], "memories": [{"text", "subject"}]}.';

export async function readWriteBack(source: Source): Promise<Fields> {
  const { isFolder, files } = await filesOf(source, "jsonl");
  const [file] = files;
  if (isFolder || !file) throw new FleetmemError("invalid_input", `${source} is a folder.`, "Name one JSON file.");
  const text = await wholeText(file, LIMITS.parcelBytes);
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    throw new FleetmemError("invalid_input", `The write-back is not JSON: ${messageOf(error)}.`, WRITE_BACK_SHAPE);
  }
  if (isJsonObject(value)) return value;
  throw new FleetmemError("invalid_input", "The write-back is not a JSON object.", WRITE_BACK_SHAPE);
}
