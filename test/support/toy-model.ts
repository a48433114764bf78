import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

// A real ONNX model of one step, which looks up a vector for each token. The words of a group share theirs.
const GROUPS = [["[UNK]"], ["[CLS]", "[SEP]"], ["car", "automobile"], ["doctor", "physician"], ["query"], ["passage"]];
const WORDS = GROUPS.flat();

const varint = (value: number): number[] => (value < 128 ? [value] : [(value & 127) | 128, ...varint(value >>> 7)]);
/** A protobuf field, by its number in onnx.proto. */
function field(number: number, ...parts: (number | string | Buffer)[]): Buffer {
  if (typeof parts[0] === "number") return Buffer.from([...varint(number << 3), ...varint(parts[0])]);
  const bytes = Buffer.concat(parts.map((part) => Buffer.from(part as string)));
  return Buffer.concat([Buffer.from([...varint((number << 3) | 2), ...varint(bytes.length)]), bytes]);
}

function weights(): Buffer {
  const [FLOAT, INT64] = [1, 7];
  const rows = GROUPS.flatMap((words, group) =>
    words.map(() => GROUPS.map((_, at) => (at !== group ? 0 : group < 2 ? 0.1 : 1))),
  );
  const table = Buffer.from(new Float32Array(rows.flat()).buffer);
  const typed = (name: string, type: number) => [field(1, name), field(2, field(1, field(1, type)))];
  const graph = field(
    7,
    field(1, field(1, "table"), field(1, "input_ids"), field(2, "last_hidden_state"), field(4, "Gather")),
    field(2, "toy"),
    field(5, field(1, WORDS.length), field(1, GROUPS.length), field(2, FLOAT), field(8, "table"), field(9, table)),
    field(11, ...typed("input_ids", INT64)),
    field(12, ...typed("last_hidden_state", FLOAT)),
  );
  return Buffer.concat([field(1, 8), graph, field(8, field(2, 13))]);
}

export const TOY_FILES = {
  "onnx/model.onnx": weights(),
  "tokenizer_config.json": JSON.stringify({ model_max_length: 16 }),
  "tokenizer.json": JSON.stringify({
    added_tokens: [],
    normalizer: { type: "BertNormalizer", lowercase: true },
    pre_tokenizer: { type: "BertPreTokenizer" },
    post_processor: { type: "BertProcessing", cls: ["[CLS]", 1], sep: ["[SEP]", 2] },
    decoder: null,
    model: { type: "WordPiece", unk_token: "[UNK]", vocab: Object.fromEntries(WORDS.map((word, id) => [word, id])) },
  }),
};

export function writeToyModel(folder: string): string {
  for (const [name, bytes] of Object.entries(TOY_FILES)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), bytes);
  }
  return folder;
}
