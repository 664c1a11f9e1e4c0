// What the source's routes answer.

interface Answers {
  verifier: List<import('./verifier_tab.js').Item> & {narrowed: boolean,
    unlisted: number, processes: number, counts: Record<string, number>};
}
