// What the source's routes answer.

interface Answers {
  verifier: Defects<import('./verifier_tab.js').Item> & {unlisted: number, processes: number};
}
