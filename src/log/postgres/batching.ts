import type { Clock } from "../../clock.js";
import { LIMITS } from "../../limits.js";
import type { Database } from "./database.js";

interface Waiting<Item, Result> {
  item: Item;
  resolve(result: Result): void;
  reject(error: unknown): void;
}

/**
 * Turns calls that arrive together into one call of `run`, which answers them in order. The busier a hub is, the
 * fewer statements a request costs. A call never joins a run that has begun, so it sees all that committed before it.
 */
export function batching<Item, Result>(
  clock: Clock,
  run: (items: Item[]) => Promise<readonly Result[]>,
  lanes = 1,
): (item: Item) => Promise<Result> {
  const waiting: Waiting<Item, Result>[] = [];
  let busy = 0;
  let isDue = false;
  const schedule = (): void => {
    if (isDue || busy >= lanes || waiting.length === 0) return;
    isDue = true;
    clock.after(0, () => void start());
  };
  const start = async (): Promise<void> => {
    const group = waiting.splice(0, LIMITS.callsGathered);
    isDue = false;
    busy++;
    try {
      const results = await run(group.map(({ item }) => item));
      for (const [index, { resolve }] of group.entries()) resolve(results[index] as Result);
    } catch (error) {
      for (const { reject } of group) reject(error);
    }
    busy--;
    schedule();
  };
  return (item) =>
    new Promise((resolve, reject) => {
      waiting.push({ item, resolve, reject });
      schedule();
    });
}

/**
 * A lookup that gathers its calls, and asks equal keys once. `select` reads the key as the row `k`, whose columns
 * are `columns`. Callers with equal keys get the same result, so they must not change it.
 */
export function batchedLookup<Key extends object, Row, Result>(
  { database, clock }: { database: Database; clock: Clock },
  columns: string,
  select: string,
  finish: (rows: Row[], key: Key) => Result,
): (key: Key) => Promise<Result> {
  // OFFSET 0 keeps the subquery apart, so that it runs once for each key, on its index and in its own order.
  const text = `SELECT k.n, found.* FROM json_to_recordset($1) AS k(n integer, ${columns}), LATERAL ((${select}) OFFSET 0) found`;
  return batching(clock, async (keys: Key[]) => {
    const distinct = new Map<string, { n: number; key: Key; rows: Row[] }>();
    const asked = keys.map((key) => {
      const name = JSON.stringify(key);
      const entry = distinct.get(name) ?? { n: distinct.size, key, rows: [] };
      distinct.set(name, entry);
      return entry.n;
    });
    const entries = [...distinct.values()];
    const json = JSON.stringify(entries.map(({ n, key }) => ({ n, ...key })));
    for (const { n, ...row } of await database.query<{ n: number }>(text, json)) entries[n]?.rows.push(row as Row);
    const results = entries.map(({ rows, key }) => finish(rows, key));
    return asked.map((n) => results[n] as Result);
  });
}
