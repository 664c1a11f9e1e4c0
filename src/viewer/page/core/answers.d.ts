// What each route answers. A source adds its own routes in a file like this, beside its tab.

interface List<Row> {
  total: number;
  rows: Row[];
  left_out?: number; // in a saved page
}

// One of the lists of what a check found.
interface Defects<Row> extends List<Row> {
  counts: Record<string, number>;
  narrowed: boolean;
}

interface TableSummary {
  summary: string;
  row_name: string;
  hint: string | null;
  role: 'every_event' | 'inside' | 'profile' | null;
  has_tracks: boolean;
  is_held: boolean; // a row's amount lasts for its duration
  rows: number;
  notes: string;
  cards: {section: number, title: string, is_bad: boolean, details: string | null}[];
  stack_view: string | null;
  columns: {name: string, help: string | null, is_text: boolean, is_amount: boolean}[];
  aggregates: string[];
}

interface LiveState {
  state: string;
  serial: number;
  title: string;
  events: number;
  unsaved: number;
  lost: number;
  problem: string | null;
  folder: string;
}

interface Answers {
  status: {title: string, where: string | null, has_trace: boolean, tabs: string[],
    progress: number};
  summary: {title: string, where: string | null, start: string, duration: number, lost: number,
    damaged: boolean, has_base: boolean, providers: string[],
    tracks: import('./lane_picture.js').Track[],
    presets: {name: string, title: string, table: string | null}[],
    tables: Record<string, TableSummary>};
  verdict: {unobserved: string[], signalled: {message: string}[],
    ending: {message: string, status: number, signal?: number} | null};
  sentences: {all_clear: string | null, rows: {kind: string, text: string, view: string,
    focus: string | null, where: string | null, inside: string | null}[]};

  // The other keys are the names of tracks.
  threads: ({pid: number, tid: number, process: string | null, thread: string | null,
    rows: number} & Record<string, unknown>)[];
  timeline: Record<string, number[] | import('./lane_picture.js').Slice[] |
    import('./single_waits.js').Wait[]>[];

  tree: import('../tabs/table_tab.js').Tree;
  reveal: {index: number, matches: number, toggled: string};
  longest: Required<import('./viewport.js').Moment>;
  csv: {text: string, rows: number};
  flame: {view: string, invert: boolean, unit: string, whole: number, count: number,
    matched: number, boxes: import('../tabs/flame_tab.js').Box[]};
  graph: {by: string, unit: string, series: {label: string | null, values?: number[]}[]};
  source: {file: string | null, files: {path: string, total: number}[], has_text: boolean,
    is_newer: boolean, unit: string,
    lines: {line: number, text: string, self: number, total: number}[]};

  events: List<import('../tabs/event_detail.js').EventRow> & {is_complete: boolean,
    progress: number, found: number, events: number, warnings: string[]};
  event: import('../tabs/event_detail.js').EventRow & {date: string, provider_guid: string,
    id: number, version: number, task_name: string, keywords: string, channel: string, cpu: number,
    message?: string, payload?: string, activity?: string, related_activity?: string,
    record_id?: string, computer?: string, user?: string,
    fields: import('../tabs/event_detail.js').Field[], stack: import('./stack.js').Frame[]};

  live: LiveState;
  'live-start': LiveState;
  'live-stop': LiveState;
  'live-save': {path: string, events: number};
  'live-choices': Record<'running' | 'installed', import('../tabs/live_chooser.js').Offered[]> &
    {channels: {name: string, has_log: boolean}[], sessions: string[]};
  'live-events': Answers['events'];
  'live-event': Answers['event'];

  manifest: import('../editor/draft.js').State;
  'manifest-edit': Answers['manifest'];
  'manifest-names': import('../editor/draft.js').Draft['names'];
}
