/**
 * The number under which the text index and the vectors keep a record: its log's, negated for an episode. Episodes
 * come by the thousand, and would otherwise make every word of a project look common and crowd out its memories.
 */
export function partitionOf(log: number, isEpisode: boolean): number {
  return isEpisode ? -log : log;
}
