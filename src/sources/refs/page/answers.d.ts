// What the source's routes answer.

interface Answers {
  objects: Defects<import('./refs_tab.js').Counted> & {faults: number, objects: number};
  object: import('./refs_tab.js').Counted & {adds_up: boolean, certain: boolean, calls: number,
    more_suspects: number, history: import('./count_chart.js').Point[],
    created: import('../../../viewer/page/core/stack.js').Frame[],
    suspects: {reason: string, message: string, stack: Answers['object']['created']}[]};
  balance: List<import('./balance_tree.js').BalanceNode>;
}
