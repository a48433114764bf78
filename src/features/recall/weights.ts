/**
 * Every constant of the ranking. Additions are shares of the best text match, which scores 1; a factor of 0.5 makes a
 * score half as much again. `bench/recall.ts --tune` checks them by leaving one workspace out.
 */
export const WEIGHTS = {
  /** A mended word may not be the one that was meant. */
  typo: 0.7,
  /** Two query words side by side are more likely the thing asked for than the two apart. */
  pair: 0.3,
  /** Factor for a text that holds the query to the letter, as with a pasted error. All its words earn a quarter. */
  exact: 1,
  /** What a word loses by standing in a question: asking about something tells nothing of it. */
  asked: 0.3,
  /** What comes just before a memory sets its topic, so the memory may borrow query words from there... */
  before: 0.6,
  /** ...and less from what follows, which only reacts to it. */
  after: 0.3,
  /** The memory after a question is probably its answer, and borrows this much more. */
  reply: 0.3,
  /** A session that matches as a whole is where the topic was dealt with. */
  session: 0.4,
  /** In a conversation the short turns are greetings and assent. This is the power of the length that counts. */
  substance: 0.3,
  /** Texts that answer the same question share rare words beyond the question's own. */
  related: 0.2,
  /** Factor for a memory about a subject that the query names. */
  subject: 0.5,
  /** Factor for a memory from a period that the query names. */
  period: 1,
  /** Factor for a text that says when, if the query asks when, and for a decision, if it asks why. */
  answer: 0.4,
  /** The closest vector, beside a text that matches the whole query. */
  meaning: 0.3,
  /** What a near-duplicate of a better result loses. From the second on they lose it twice. */
  duplicate: 0.5,
  /** What a decision loses once another has superseded it. */
  superseded: 0.3,
};

/** A weight of 0 switches its signal off. */
export type Weights = typeof WEIGHTS;
