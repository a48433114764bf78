import { deepStrictEqual } from "node:assert";
import { basename, join } from "node:path";
import type { CliHome } from "../../scripts/fleet/home.js";
import type { Json } from "../../scripts/fleet/processes.js";
import type { Bench } from "../harness/bench.js";
import { type Row, score } from "../harness/row.js";
import { readLabelled } from "../recall/labelled.js";
import { ask, DEPTH, mean } from "../recall/scores.js";

const digestsOf = async (home: CliHome): Promise<Record<string, string>> =>
  Object.fromEntries((await home.json("status")).workspaces.map(({ name, digest }: Json) => [name, digest]));

/** Labelled data is imported on one edge, and its questions are asked on another, which got it through the hub. */
export async function* fleetRecall(bench: Bench): AsyncIterable<Row> {
  const { data } = bench.plan;
  const { notes, questions } = readLabelled(data);
  const [hub, first, second] = [bench.emptyHome(), bench.emptyHome(), bench.emptyHome()];
  await hub.serve();
  await Promise.all([first.join(hub, "first"), second.join(hub, "second")]);
  const { imported } = await first.json("import", join(data, "memories.jsonl"));
  deepStrictEqual(imported, notes.length, "Some memories were not imported.");
  await first.json("sync");
  await second.json("sync");

  const digests = await digestsOf(first);
  for (const home of [hub, second]) deepStrictEqual(await digestsOf(home), digests, "The digests differ.");
  const [writer, reader] = [await bench.open(first), await bench.open(second)];
  const outcomes = await ask(questions, async ({ workspace, query }) => {
    const { results } = await reader.as({ workspace }).recall({ query, limit: DEPTH });
    const expected = await writer.as({ workspace }).recall({ query, limit: DEPTH });
    deepStrictEqual(results, expected.results, `The edges answer "${query}" differently.`);
    return results.map(({ meta }) => String(meta.ref));
  });
  const work = `${questions.length} questions of \`${basename(data)}\` on another edge`;
  const subject = { work, size: notes.length, against: "equal results, 3 equal digests" };
  yield score(subject, mean(outcomes.map(({ recall }) => recall)), `recall@${DEPTH}`, 0.6);
}
