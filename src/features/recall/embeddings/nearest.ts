import type { Store } from "../../../store/store.js";
import type { Scores } from "../index/bm25.js";
import type { Scope } from "../index/scope.js";
import { bestInScope } from "../index/shortlist.js";
import { cosine, estimate, signSums, unitVectorOf } from "./vector.js";

/** The signs of some rows of `vectors`, in the order that they were stored. */
interface Block {
  refs: Int32Array;
  signs: Buffer;
}

interface Signs {
  blocks: Block[];
  lastId: number;
}

export interface Neighbour {
  ref: number;
  cosine: number;
}

/** How many records the signs nominate for each that is wanted. */
const NOMINEES_PER_RESULT = 10;
const BLOCK_ROWS = 50_000;
/** Each look at the table may add a small block, and rows since deleted stay in theirs. Past this many, all is read again. */
const SMALL_BLOCKS = 2000;

const VECTORS_OF = `SELECT json_group_array(v.ref), CAST(group_concat(v.vector, '') AS BLOB)
  FROM json_each(?) j CROSS JOIN vectors v INDEXED BY vectors_by_ref ON v.ref = j.value WHERE v.space = ?`;

/** A record's chunks lie together. This keeps the best of them, in place. */
function bestOfEachRun({ refs, values }: Scores): Scores {
  let kept = 0;
  for (let row = 0; row < refs.length; row++) {
    if (kept > 0 && refs[row] === refs[kept - 1])
      values[kept - 1] = Math.max(values[kept - 1] as number, values[row] as number);
    else {
      refs[kept] = refs[row] as number;
      values[kept++] = values[row] as number;
    }
  }
  return { refs: refs.subarray(0, kept), values: values.subarray(0, kept) };
}

/** Finds the closest vectors of one space. Up to a few hundred records the answer is exact. */
export class NearestVectors {
  private space = 0;
  private readonly logs = new Map<number, Signs>();

  constructor(private readonly store: Store) {}

  /** Closest first: `count` that are nearly sure to be the closest, then some more. A record is as close as its closest chunk. */
  find(space: number, query: Float32Array, scope: Scope, count: number): Neighbour[] {
    const wanted = count * NOMINEES_PER_RESULT;
    const nominees: number[] = [];
    for (const batch of bestInScope(this.estimates(space, query, scope.partitions), scope, wanted)) {
      for (const ref of scope.keep([...batch.keys()])) nominees.push(ref);
      if (nominees.length >= wanted / 2) break;
    }
    // One buffer for all: making one for each row would take longer than the cosines.
    const [refs, bytes] =
      this.store.values<[string, Buffer | null]>(VECTORS_OF).get(JSON.stringify(nominees), space) ?? [];
    const best = new Map<number, number>();
    const stored = bytes ? new Int8Array(bytes.buffer, bytes.byteOffset, bytes.length) : new Int8Array();
    for (const [row, ref] of (JSON.parse(refs ?? "[]") as number[]).entries()) {
      best.set(ref, Math.max(best.get(ref) ?? -1, cosine(query, stored, row * query.length)));
    }
    return [...best]
      .map(([ref, closest]) => ({ ref, cosine: closest }))
      .sort((a, b) => b.cosine - a.cosine)
      .slice(0, wanted / 2);
  }

  /** The vector of the record's first chunk, if it has one yet. */
  vectorOf(space: number, ref: number): Float32Array | undefined {
    const query =
      "SELECT vector FROM vectors INDEXED BY vectors_by_ref WHERE ref = ? AND space = ? ORDER BY id LIMIT 1";
    const row = this.store.values<[Buffer]>(query).get(ref, space);
    return row && unitVectorOf(row[0]);
  }

  private estimates(space: number, query: Float32Array, logs: readonly number[]): Scores {
    const sums = signSums(query);
    const blocks = logs.flatMap((log) => this.blocksOf(space, log));
    const refs = new Int32Array(blocks.reduce((rows, block) => rows + block.refs.length, 0));
    const values = new Float64Array(refs.length);
    let start = 0;
    for (const block of blocks) {
      refs.set(block.refs, start);
      estimate(sums, block.signs, values.subarray(start));
      start += block.refs.length;
    }
    return bestOfEachRun({ refs, values });
  }

  /** Reads what any process has stored since the last look. Ids are never used twice. */
  private blocksOf(space: number, log: number): Block[] {
    if (space !== this.space) this.logs.clear();
    this.space = space;
    const known = this.logs.get(log);
    const held = known && known.blocks.length < SMALL_BLOCKS ? known : { blocks: [], lastId: 0 };
    this.logs.set(log, held);
    const next = this.store.sql<{ lastId: number | null; refs: string; signs: Buffer }>(
      `SELECT max(id) AS lastId, json_group_array(ref) AS refs, unhex(group_concat(hex(signs), '')) AS signs
       FROM (SELECT id, ref, signs FROM vectors WHERE space = ? AND log = ? AND id > ? ORDER BY id LIMIT ${BLOCK_ROWS})`,
    );
    for (let block = next.get(space, log, held.lastId); block?.lastId; block = next.get(space, log, held.lastId)) {
      held.blocks.push({ refs: new Int32Array(JSON.parse(block.refs)), signs: block.signs });
      held.lastId = block.lastId;
    }
    return held.blocks;
  }
}
