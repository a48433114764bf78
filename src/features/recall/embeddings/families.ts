/** How a model was trained to be used. Its files do not say, so it is known by its name. */
export interface Usage {
  /** What goes before a question, and before a stored text. */
  query: string;
  document: string;
  /** How its tokens' vectors become one: their mean, or the first token's. */
  pooling: "mean" | "first";
}

const PLAIN: Usage = { query: "", document: "", pooling: "mean" };
const SEARCHING = "Represent this sentence for searching relevant passages: ";

/** The first that fits counts. None of these has been tried with its real model. */
const FAMILIES: [name: RegExp, usage: Partial<Usage>][] = [
  [/e5-(?:small|base|large)(?!.*instruct)/, { query: "query: ", document: "passage: " }],
  [/nomic-embed-text|modernbert-embed/, { query: "search_query: ", document: "search_document: " }],
  [/arctic-embed(?:2|.*v2)/, { query: "query: ", pooling: "first" }],
  [/arctic-embed|mxbai-embed-large|bge-(?:small|base|large)(?!-zh)/, { query: SEARCHING, pooling: "first" }],
  [/bge-(?:m3|\w+-zh)|granite-embedding/, { pooling: "first" }],
  [/embeddinggemma/, { query: "task: search result | query: ", document: "title: none | text: " }],
];

/** Of a name on Hugging Face, a name on a server, or a folder. */
export function usageOf(model: string): Usage {
  const name = model.toLowerCase().split(/[\\/]/).at(-1) ?? "";
  return { ...PLAIN, ...FAMILIES.find(([pattern]) => pattern.test(name))?.[1] };
}

export function isPlain({ query, document, pooling }: Usage): boolean {
  return query === "" && document === "" && pooling === "mean";
}
