import type { OutputOf } from "../../catalog.js";
import type { Cli } from "../cli.js";

/** Every page of `stateList`, as one. */
export async function allDocuments(cli: Cli, input: object = {}): Promise<OutputOf<"stateList">> {
  const all = await cli.call("stateList", input);
  while (all.next !== null) {
    const { documents, proposals, next } = await cli.call("stateList", { ...input, after: all.next });
    all.documents.push(...documents);
    all.proposals.push(...proposals);
    all.next = next;
  }
  return all;
}

/** Every page of `decisions`, as one. */
export async function allDecisions(cli: Cli, input: object = {}): Promise<OutputOf<"decisions">> {
  const all = await cli.call("decisions", input);
  while (all.next !== null) {
    const { results, next } = await cli.call("decisions", { ...input, after: all.next });
    all.results.push(...results);
    all.next = next;
  }
  return all;
}

/** Every page of `taskList`, as one. */
export async function allTasks(cli: Cli, input: object = {}): Promise<OutputOf<"taskList">> {
  const all = await cli.call("taskList", input);
  while (all.next !== null) {
    const { results, next } = await cli.call("taskList", { ...input, after: all.next });
    all.results.push(...results);
    all.next = next;
  }
  return all;
}
