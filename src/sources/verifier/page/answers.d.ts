// What the source's routes answer.

interface Answers {
  verifier: List<import('./verifier_tab.js').Item> & {counts: Record<string, number>};
}
