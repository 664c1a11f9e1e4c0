// Numbers as people read them.

const grouping = new Intl.NumberFormat('en-US', {maximumFractionDigits: 2});

/** @param {number} value */
export function formatCount(value) {
  return grouping.format(value);
}

/**
 * "1 sample", "2 samples"
 * @param {number} count
 * @param {string} noun
 */
export function plural(count, noun) {
  return `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`;
}

/**
 * @param {number} value
 * @param {number} factor between units
 * @param {string[]} units
 */
function scaled(value, factor, units) {
  let unit = 0;
  for (; Math.abs(value) >= factor - 0.5 && unit < units.length - 1; unit++) value /= factor;
  const size = Math.abs(value);
  return `${value.toFixed(!unit || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2)} ${units[unit]}`;
}

/** @param {number} nanoseconds */
export function formatDuration(nanoseconds) {
  return nanoseconds ? scaled(nanoseconds, 1000, ['ns', 'µs', 'ms', 's']) : '0';
}

/** @param {number} bytes */
export function formatBytes(bytes) {
  return scaled(bytes, 1024, ['B', 'KB', 'MB', 'GB', 'TB']);
}

/** @param {number} percent */
export function formatPercent(percent) {
  return `${percent.toFixed(1)}%`;
}

/**
 * A moment, in seconds from the start, with enough digits to tell apart two that are `step` apart.
 * @param {number} nanoseconds
 */
export function formatTime(nanoseconds, step = 1000) {
  const digits = Math.min(9, Math.max(0, 9 - Math.floor(Math.log10(Math.max(step, 1)))));
  return `${(nanoseconds / 1e9).toFixed(digits)} s`;
}

/** @type {Record<string, (value: number) => string>} */
const byUnit = {duration: formatDuration, bytes: formatBytes, percent: formatPercent};

/**
 * @param {number | null} value
 * @param {string} unit "duration", "bytes", "percent" or "number"
 */
export function formatAmount(value, unit, {signed = false} = {}) {
  if (value === null) return '';
  return (signed && value > 0 ? '+' : '') + (byUnit[unit] || formatCount)(value);
}

/**
 * A text as a literal in a filter.
 * @param {string} text
 */
export function quoted(text) {
  return `"${text.replace(/["\\]/g, '\\$&')}"`;
}

/** @param {string} path */
export function fileName(path) {
  return path.replace(/^.*[/\\]/, '');
}

const LONG_NAME = 48;

/**
 * A long function's name without its template arguments, so that the method's name stays in view.
 * @param {string} name
 */
export function shortName(name) {
  if (name.length < LONG_NAME) return name;
  let [short, depth] = ['', 0];
  for (const part of name.split(/(\boperator(?:<=>|<<=?|>>=?|->\*?|[<>]=?)|[<>])/)) {
    if (part === '>' && depth) depth--;
    else if (part === '<') short += depth++ ? '' : '<…>';
    else if (!depth) short += part;
  }
  return depth ? name : short;
}
