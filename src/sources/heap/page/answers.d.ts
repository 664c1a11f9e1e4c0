// What the source's routes answer.

interface Answers {
  leaks: Defects<import('./leaks_tab.js').Site> & {allocations: number, frees: number,
    peak_bytes: number, sample_bytes: number | null,
    totals: Record<string, {blocks: number, bytes: number}>};
}
