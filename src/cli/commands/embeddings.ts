import type { EmbeddingsReport } from "../../features/recall/embeddings/embeddings.js";
import type { Cli } from "../cli.js";
import { calling, command } from "../command.js";
import { lines, plural } from "../output/layout.js";

/** How long the node works between two reports of progress. */
const SLICE = "1s";
/** Without a terminal, every so many reports become a line. */
const REPORTS_PER_LINE = 5;

async function embedAll(cli: Cli, start: EmbeddingsReport): Promise<EmbeddingsReport> {
  const { SingleBar } = (await import("cli-progress")).default;
  const format = "{bar} {percentage}%  {value} of {total} records  {eta_formatted} left";
  const bar = new SingleBar({ format, stream: process.stderr, clearOnComplete: true, linewrap: true });
  let report = start;
  bar.start(start.pending, 0);
  try {
    for (let reports = 1; report.pending > 0; reports++) {
      report = await cli.call("embeddingsRun", { within: SLICE });
      bar.update(Math.max(0, start.pending - report.pending));
      if (!process.stderr.isTTY && reports % REPORTS_PER_LINE === 0) cli.out.note(`${report.pending} left to embed.`);
    }
  } finally {
    bar.stop();
  }
  return report;
}

function render({ provider, model, pending, failed }: EmbeddingsReport): string {
  if (provider === "none") return "Embeddings are off. `fleetmem embeddings on` turns them on.";
  return lines(
    `Embeddings are on, with ${model}.`,
    pending > 0 &&
      `${plural(pending, "record")} to embed: \`serve\`, an MCP server or \`fleetmem embeddings run\` will do it.`,
    failed > 0 &&
      `${plural(failed, "record")} set aside, and found by text alone. Try \`fleetmem embeddings run --retry\`.`,
  );
}

export const on = command<EmbeddingsReport>({
  summary: "Turn embeddings on, so that recall also goes by meaning, and embed what is stored",
  kind: "node",
  options: {
    "--url <url>": "A server with OpenAI's embeddings API. Without it a model runs here",
    "--model <name>":
      "The model, or a folder that holds one (default: Xenova/all-MiniLM-L6-v2 here, text-embedding-3-small on a server)",
    "--key-file <file>": "A file that holds the server's API key",
    "--background": "Do not wait: leave what is stored to `serve` or an MCP server",
  },
  examples: [
    "embeddings on",
    "embeddings on --model ./all-MiniLM-L6-v2",
    "embeddings on --url http://localhost:11434/v1 --model nomic-embed-text",
  ],
  async run(cli, { background, ...input }) {
    if (!input.url) cli.out.note("Starting the model, after downloading it if need be.");
    const report = await cli.call("embeddingsOn", input);
    return background ? report : embedAll(cli, report);
  },
  render,
});

export const off = calling("embeddingsOff", {
  summary: "Turn embeddings off and delete the vectors",
  kind: "node",
  examples: ["embeddings off"],
  render,
});

export const run = command<EmbeddingsReport>({
  summary: "Embed what is waiting now",
  kind: "node",
  options: { "--retry": "Also try again the records that were set aside" },
  examples: ["embeddings run", "embeddings run --retry"],
  run: async (cli, input) => embedAll(cli, await cli.call("embeddingsRun", { ...input, within: SLICE })),
  render,
});
