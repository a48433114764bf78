import pg from "pg";
import { LIMITS } from "../../src/limits.js";

/** The rows that the hub has stored for frames, in copies of its tables, with nothing checked, locked or folded. */
export class BareInserts {
  private readonly pool: pg.Pool;
  private runs = 0;

  constructor(url: string) {
    this.pool = new pg.Pool({ connectionString: url, max: LIMITS.databaseConnections });
  }

  /** Inserts the rows of these frames, so many frames to a statement and a commit. Returns frames a second. */
  async rate(ids: readonly string[], framesPerCommit: number): Promise<number> {
    const schema = `bare_${this.runs++}`;
    await this.pool.query(
      `CREATE SCHEMA ${schema}; CREATE TABLE ${schema}.frames (LIKE fleetmem.frames INCLUDING ALL);
       CREATE TABLE ${schema}.changes (LIKE fleetmem.changes INCLUDING ALL)`,
    );
    const rowsOf = async (table: string): Promise<unknown[][]> => {
      const text = `SELECT ${table}.* FROM fleetmem.frames JOIN fleetmem.changes USING (log, position)
        WHERE id IN (SELECT decode(unnest($1::text[]), 'hex')) ORDER BY log, position`;
      return (await this.pool.query({ text, values: [ids], rowMode: "array" })).rows;
    };
    const [frames, changes] = [await rowsOf("frames"), await rowsOf("changes")];
    const statements: pg.QueryConfig[] = [];
    for (let at = 0; at < frames.length; at += framesPerCommit) {
      const values: unknown[] = [];
      const listOf = (rows: unknown[][]): string =>
        rows
          .slice(at, at + framesPerCommit)
          .map((row) => `(${row.map((value) => `$${values.push(value)}`)})`)
          .join();
      const text = `WITH f AS (INSERT INTO ${schema}.frames VALUES ${listOf(frames)}) INSERT INTO ${schema}.changes VALUES ${listOf(changes)}`;
      statements.push({ name: `${schema}_${values.length}`, text, values });
    }
    const queue = statements.values();
    const startedAt = performance.now();
    const work = async (): Promise<void> => {
      for (const statement of queue) await this.pool.query(statement);
    };
    await Promise.all(Array.from({ length: LIMITS.databaseConnections }, work));
    return frames.length / ((performance.now() - startedAt) / 1000);
  }

  close(): Promise<void> {
    return this.pool.end();
  }
}
