import {
  BaseStore,
  type GetOperation,
  getTextAtPath,
  type Item,
  type ListNamespacesOperation,
  type Operation,
  type OperationResults,
  type PutOperation,
  type SearchItem,
  type SearchOperation,
} from "@langchain/langgraph-checkpoint";
import { warnOfUnknownOptions } from "../call/options.js";
import { FleetmemError } from "../errors.js";
import type { Handle } from "../index.js";
import { LIMITS } from "../limits.js";
import { itemOf, keyTag, latestOf, memoryFields, prefixTag, type StoredItem, subjectOf, wordsOf } from "./items.js";
import { matches, pageOfNamespaces } from "./matching.js";

export interface FleetmemStoreOptions {
  /**
   * Who or what a namespace's items are about. Default: the subject that the handle is confined to, else "langgraph:"
   * and its labels, joined by dots.
   */
  subject?: (namespace: string[]) => string;
}

/** A LangGraph store whose items are memories: they replicate, and other agents recall them. */
export class FleetmemStore extends BaseStore {
  /** `memory` needs an agent, a workspace and a session: `node.as({ agent, workspace, session })`. */
  constructor(
    private readonly memory: Handle,
    private readonly options: FleetmemStoreOptions = {},
  ) {
    super();
    warnOfUnknownOptions("FleetmemStore", options, ["subject"]);
  }

  /** As in LangGraph's own stores, a batch's reads do not see its writes. */
  async batch<Operations extends Operation[]>(operations: Operations): Promise<OperationResults<Operations>> {
    const results: unknown[] = [];
    for (const operation of operations) results.push("value" in operation ? null : await this.read(operation));
    for (const operation of operations) if ("value" in operation) await this.write(operation);
    return results as OperationResults<Operations>;
  }

  private async read(operation: GetOperation | SearchOperation | ListNamespacesOperation): Promise<unknown> {
    if ("namespacePrefix" in operation) return this.find(operation);
    if ("key" in operation) return (await this.items(keyTag(operation.namespace, operation.key)))[0] ?? null;
    const path = operation.matchConditions?.find(({ matchType }) => matchType === "prefix")?.path ?? [];
    const items = await this.items(prefixTag(path.includes("*") ? path.slice(0, path.indexOf("*")) : path));
    return pageOfNamespaces(
      items.map(({ namespace }) => namespace),
      operation,
    );
  }

  /** What answers the query comes first, with a score. The rest follow, namespace by namespace, oldest first. */
  private async find({
    namespacePrefix,
    filter,
    query,
    limit = 10,
    offset = 0,
  }: SearchOperation): Promise<SearchItem[]> {
    const tag = prefixTag(namespacePrefix);
    const isWanted = ({ value }: Item): boolean => matches(value, filter ?? {});
    const wanted = offset + limit;
    const ranked = query?.trim() ? await this.ranked(tag, query, filter ? LIMITS.recallResults : wanted) : [];
    const best = ranked.filter(isWanted);
    if (best.length >= wanted) return best.slice(offset, wanted);

    const shown = new Set(best.map(({ namespace, key }) => keyTag(namespace, key)));
    const byNamespace = new Map<string, Item[]>();
    for (const item of await this.items(tag)) {
      const group = byNamespace.get(item.namespace.join("\0")) ?? [];
      byNamespace.set(item.namespace.join("\0"), group);
      if (isWanted(item) && !(shown.size > 0 && shown.has(keyTag(item.namespace, item.key)))) group.push(item);
    }
    return [best, ...byNamespace.values()].flat().slice(offset, wanted);
  }

  private async ranked(tag: string, query: string, limit: number): Promise<SearchItem[]> {
    // Graphs search with a whole message, which may be longer than a query can be.
    const { results } = await this.memory.recall({ query: query.trim().slice(0, LIMITS.queryChars / 4), tag, limit });
    // Items with equal values are still separate items.
    const all = await Promise.all(
      results.map(async (first) => {
        const copies = await Promise.all((first.copies ?? []).map(({ id }) => this.memory.get({ id })));
        return [first, ...copies.map((copy) => ({ ...copy, score: first.score }))];
      }),
    );
    return latestOf(
      all.flat().flatMap((memory) => {
        const found = itemOf(memory);
        return found ? { ...found.item, score: memory.score } : [];
      }),
    );
  }

  private async items(tag: string): Promise<Item[]> {
    return latestOf((await this.stored(tag)).map(({ item }) => item));
  }

  /** Oldest first. */
  private async stored(tag: string): Promise<StoredItem[]> {
    const found: StoredItem[] = [];
    let after: string | undefined;
    do {
      const page = await this.memory.list({ tag, limit: LIMITS.listResults, after });
      found.push(...page.results.flatMap((memory) => itemOf(memory) ?? []));
      after = page.next ?? undefined;
    } while (after);
    return found.reverse();
  }

  private async write({ namespace, key, value, index }: PutOperation): Promise<void> {
    const ids = (await this.stored(keyTag(namespace, key))).map(({ id }) => id);
    if (value !== null) {
      const paths = index === false ? [] : (index ?? ["$"]);
      const words = paths.flatMap((path) => (path === "$" ? wordsOf(value) : getTextAtPath(value, path)));
      await this.save(ids.shift(), namespace, memoryFields({ namespace, key, value }, words));
    }
    for (const id of ids) await this.memory.forget({ id });
  }

  private async save(
    id: string | undefined,
    namespace: string[],
    fields: ReturnType<typeof memoryFields>,
  ): Promise<void> {
    try {
      if (id) return void (await this.memory.revise({ id, ...fields }));
    } catch (error) {
      // Another writer deleted it just now.
      if (!(error instanceof FleetmemError && error.code === "not_found")) throw error;
    }
    const subject = this.options.subject
      ? this.options.subject(namespace)
      : (this.memory.about ?? subjectOf(namespace));
    const saved = await this.memory.remember({ ...fields, subject });
    if (!saved.created) await this.memory.revise({ id: saved.id, ...fields });
  }
}
