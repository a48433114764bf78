/**
 * Every constant of the ranking. Additions are shares of the best text match, which scores 1; a factor of 0.5 makes a
 * score half as much again. `bench/recall.ts --tune` checks them by leaving one workspace out.
 */
export const WEIGHTS = {
  /** A mended word may not be the one that was meant. */
  typo: 0.7,
  /** A longer word that starts or ends with the query's may be another word altogether. */
  guess: 0.5,
  /** What is left to a stop word of another language. */
  stopWord: 0.1,
  /** Factor for a text that denies what the query denies. */
  negation: 0.4,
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
  meaning: 2,
  /** The same in a conversation, whose turns do not stand alone, so that their vectors say less. */
  meaningInTalk: 0.4,
  /** What a near-duplicate of a better result loses. From the second on they lose it twice. */
  duplicate: 0.5,
  /** What a decision loses once another has superseded it. */
  superseded: 0.3,
  /** A result under this share of the best one is not compared with the others. 1 switches the inference off. */
  compared: 0.2,
};

/**
 * Whether a later note follows an earlier one. The signs are added to how alike the two are, from 0 to 1, by their
 * words or their vectors. docs/current-facts.md says what they were chosen on.
 */
export const SIGNS = {
  /** The later note has the words of the query that the earlier has. */
  onTopic: 0.5,
  /** It says that something changed: "now", "moved", "no longer". */
  announces: 0.3,
  /** It names what it gives up, and the earlier note has that name. */
  namesOld: 0.6,
  /** It tells of an event, and the earlier note of a state. That the runner crashed does not change its size. */
  narrates: -0.3,
  /** Agents often file one topic under different subjects, and many under one. */
  sameSubject: 0.1,
  /** So a restatement must be over half alike, and an announcement a quarter. */
  enough: 1,
  /** So much more is needed in a conversation, where saying more about a thing seldom takes anything back. */
  inTalk: 0.5,
  /** `review` has no query to say what a note is about, and asks for a little more. */
  enoughUnasked: 1.15,
};

/** A memory that is less alike than this, by words or by meaning, is not worth a writer's attention. */
export const LEAST_SIMILAR = 0.27;

/** The least fit of a strong match and of a weak one: the share of the query held, averaged with the vectors' likeness. */
export const FIT = {
  strong: 0.45,
  weak: 0.15,
  /** So much better must an episode fit, to come before a deliberate memory. */
  episodeLead: 0.6,
};

/** What a record must hold of one sentence of a prompt to be offered unasked, as a share of the words' weight. */
export const PROMPT = {
  /** What is left to a word such as "rename" or "function". */
  everyday: 0.4,
  ofQuestion: 0.35,
  byOneWord: 0.5,
  /** Of any other sentence: by two words that are not everyday ones, or by one that is rare. */
  ofSentence: 0.4,
  ofOrder: 0.8,
  /** Or those words are this share of the record's own. */
  ofRecord: 0.25,
  /** Or so many of them are rare. */
  rareWords: 2,
  /** Or, whatever its words, it is so alike in meaning. A question is closer to anything on its topic. */
  likeOrder: 0.35,
  likeQuestion: 0.55,
  /** A word in so few records is rare. */
  fewHolders: 4,
  /** A result under this share of the best one's score is left out. */
  ofBest: 0.6,
};

/** A weight of 0 switches its signal off. */
export type Weights = typeof WEIGHTS;
