// Spelling numbers as the terminal does.

/** @typedef {[name: string, size: number]} Unit */

/** @type {Unit[]} */
const timeUnits = [
  ["ns", 1],
  ["µs", 1e3],
  ["ms", 1e6],
  ["s", 1e9],
];

/**
 * Spells a time to three figures.
 * @param {number} ns
 */
export function spellDuration(ns) {
  const [name, size] = timeUnits.find(([, size]) => Math.abs(ns) / size < 999.5) ?? timeUnits[timeUnits.length - 1];
  const magnitude = Math.abs(ns / size);
  const isWhole = size === 1 && Number.isInteger(ns);
  const decimals = isWhole ? 0 : [9.995, 99.95].filter((limit) => magnitude < limit).length;
  return `${toFixedAsInGo(ns / size, decimals)} ${name}`;
}

/**
 * Rounds an exact half to the even digit, where toFixed rounds it up.
 * @param {number} value
 * @param {number} decimals
 */
function toFixedAsInGo(value, decimals) {
  const isHalf = Math.abs(value * 2 ** (decimals + 1)) % 2 === 1;
  const scale = 10 ** decimals;
  return (isHalf ? (2 * Math.round((value * scale) / 2)) / scale : value).toFixed(decimals);
}

/** @param {number} bytes */
export function spellBytes(bytes) {
  return bytes === 1 ? "1 byte" : `${spellCount(bytes)} bytes`;
}

/** @param {number} n */
export function spellCount(n) {
  return String(n).replace(/\B(?=(\d{3})+$)/g, ",");
}

/** @param {number} n */
export function spellCalls(n) {
  return n === 1 ? "1 call" : `${spellCount(n)} calls`;
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function spellShare(part, whole) {
  const percent = whole > 0 ? (100 * part) / whole : 0;
  return part > 0 && percent < 0.05 ? "<0.1%" : `${toFixedAsInGo(percent, 1)}%`;
}

/**
 * Spells a moment with enough digits to tell it from one that is a step away.
 * @param {number} ns
 * @param {number} step
 * @param {number} largest the moment that chooses the unit
 */
export function spellMoment(ns, step, largest = ns) {
  const [name, size] = timeUnits.findLast(([, size]) => Math.abs(largest) >= size) ?? timeUnits[0];
  const decimals = Math.max(0, Math.ceil(Math.log10(size / Math.max(step, 1)) - 1e-9));
  return `${(ns / size).toFixed(decimals)} ${name}`;
}

/**
 * Lists round moments in a range, with their labels, as closely as those fit.
 * @param {number} from
 * @param {number} to
 * @param {number} width in pixels
 */
export function timeTicks(from, to, width) {
  const labelWidth = 7 * spellMoment(to, (to - from) / 10).length + 36;
  const least = Math.max(((to - from) * labelWidth) / Math.max(width, 1), 1);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((n) => n * power >= least) ?? 10);
  const ticks = [];
  for (let time = Math.ceil(from / step) * step; time <= to; time += step) {
    ticks.push({ time, label: time === 0 ? "0" : spellMoment(time, step, to) });
  }
  return ticks;
}
