// The timeline's calls, arranged in rows: one for each depth of each lane.

/** @import {Crowd, TimelineData, TracedFunction} from "./data.js" */
import { contains } from "./dom.js";

/** A row's height in pixels. A lane's title takes a row too. */
export const rowHeight = 20;

/**
 * Within a row nothing overlaps, so its lists are in the order of both starts and ends.
 * @typedef {object} Row
 * @property {number} lane
 * @property {boolean} isTitle
 * @property {number[]} calls
 * @property {number[]} matches those of its calls that the search found
 * @property {Crowd[]} crowds
 */

export class Calls {
  /**
   * @param {TimelineData} data
   * @param {TracedFunction[]} functions
   */
  constructor(data, functions) {
    this.data = data;
    this.functions = functions;
    const { wait, duration, lane, depth } = data.calls;
    this.starts = new Float64Array(wait.length);
    this.ends = new Float64Array(wait.length);
    const deepest = data.lanes.map(() => 0);
    for (let call = 0, start = 0; call < wait.length; call++) {
      start += wait[call];
      this.starts[call] = start;
      this.ends[call] = start + Math.max(duration[call], 0);
      deepest[lane[call]] = Math.max(deepest[lane[call]], depth[call]);
    }
    for (const crowd of data.crowds ?? []) {
      deepest[crowd.lane] = Math.max(deepest[crowd.lane], crowd.depth);
    }

    /** @type {Row[]} */
    this.rows = [];
    /** The place in rows of each lane's depth 0. */
    this.firstRows = deepest.map((last, lane) => {
      for (let depth = -1; depth <= last; depth++) {
        this.rows.push({ lane, isTitle: depth < 0, calls: [], matches: [], crowds: [] });
      }
      return this.rows.length - last - 1;
    });
    for (const call of wait.keys()) {
      this.rows[this.rowOf(call)].calls.push(call);
    }
    for (const crowd of data.crowds ?? []) {
      this.rows[this.firstRows[crowd.lane] + crowd.depth].crowds.push(crowd);
    }
  }

  /** @param {number} call */
  rowOf(call) {
    return this.firstRows[this.data.calls.lane[call]] + this.data.calls.depth[call];
  }

  /** @param {number} call */
  nameOf(call) {
    return this.functions[this.data.calls.function[call]].name;
  }

  /**
   * Returns the place, in some calls of one row, of the first that ends at or after a time.
   * @param {number[]} calls
   * @param {number} time
   */
  firstAfter(calls, time) {
    let [low, high] = [0, calls.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (this.ends[calls[middle]] < time) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }

  /**
   * Returns the call that is nearest to a time, among some of one row, if any is within reach.
   * @param {number[]} calls
   * @param {number} time
   * @param {number} reach
   * @returns {number | undefined}
   */
  nearest(calls, time, reach) {
    const next = this.firstAfter(calls, time);
    /** @param {number} call */
    const distance = (call) => Math.max(this.starts[call] - time, time - this.ends[call], 0);
    const around = calls.slice(Math.max(next - 1, 0), next + 1).filter((call) => distance(call) <= reach);
    return around.sort((a, b) => distance(a) - distance(b))[0];
  }

  /**
   * Returns the slowest of a function's timed calls, or of some of them.
   * @param {number} traced its place in the table
   * @param {(start: number, duration: number) => boolean} isWanted
   */
  slowestOf(traced, isWanted = () => true) {
    const { duration, function: functions } = this.data.calls;
    let slowest;
    for (let call = functions.indexOf(traced); call >= 0; call = functions.indexOf(traced, call + 1)) {
      const isWithin = duration[call] >= 0 && isWanted(this.starts[call], duration[call]);
      if (isWithin && (slowest === undefined || duration[call] > duration[slowest])) {
        slowest = call;
      }
    }
    return slowest;
  }

  /**
   * Marks and returns the calls whose name, values or thread hold some text.
   * @param {string} query
   */
  search(query) {
    for (const row of this.rows) {
      row.matches = [];
    }
    if (!query) {
      return [];
    }
    const named = this.functions.map(({ name }) => contains(name.whole, query));
    const valued = this.data.fields.map((fields) => fields.some((field) => contains(field.join("="), query)));
    // Every id has the word "thread", so only a whole id matches, or its number.
    const threads = this.data.lanes.map(
      ({ name, id }) => contains(name, query) || ` ${id}`.endsWith(` ${query.toLowerCase()}`),
    );
    const { function: functions, args, results, lane } = this.data.calls;
    const found = [...functions.keys()].filter(
      (call) => named[functions[call]] || valued[args[call]] || valued[results[call]] || threads[lane[call]],
    );
    for (const call of found) {
      this.rows[this.rowOf(call)].matches.push(call);
    }
    return found;
  }
}
