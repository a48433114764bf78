/** An id, a subject and a date stand beside each text. */
const TOKENS_PER_RESULT = 12;

/** Four bytes to a token is close for English, and errs high for other scripts. */
export function tokensOf(text: string): number {
  return Math.ceil(Buffer.byteLength(text) / 4);
}

/** The results that fit, best first and whole. One that is too long is left out, and a shorter one may follow it. */
export function withinBudget<Result extends { text: string }>(
  results: readonly Result[],
  budgetTokens: number,
): Result[] {
  let left = budgetTokens;
  return results.filter(({ text }) => {
    const cost = tokensOf(text) + TOKENS_PER_RESULT;
    if (cost > left) return false;
    left -= cost;
    return true;
  });
}
