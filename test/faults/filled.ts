import { as } from "../support/nodes.js";

/** A repeatable stream of whole numbers below a bound. */
export function seeded(seed: number) {
  let state = seed;
  return (below: number) => {
    state = (state * 48271) % 2147483647;
    return state % below;
  };
}

/** Words that no stemmer shortens and nothing else holds. */
export const wordOf = (kind: string, n: number) => `zq${(n * 7919) % 10007}${kind}${n}x`;

/** Writes memories of uneven sizes, so that pages split and some rows overflow. */
export async function fill(node, count: number) {
  const random = seeded(count);
  const writes = Array.from({ length: count }, (_, n) =>
    as(node, { local: true }).remember({
      text: `${wordOf("text", n)} ${"padding ".repeat(random(n % 25 === 0 ? 900 : 40))}`,
      subject: n % 3 === 0 ? wordOf("subject", 0) : wordOf("subject", n),
      tags: [wordOf("tag", n)],
    }),
  );
  return (await Promise.all(writes)).map(({ id }) => id);
}
