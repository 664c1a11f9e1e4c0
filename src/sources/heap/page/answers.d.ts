// What the source's routes answer.

interface Answers {
  leaks: List<import('./leaks_tab.js').Site> & {narrowed: boolean,
    allocations: number, frees: number,
    peak_bytes: number, totals: Record<string, {blocks: number, bytes: number}>};
}
