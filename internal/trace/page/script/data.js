// What the Go side packs into the page. Times are nanoseconds, from the start of the recording.

/**
 * @typedef {object} Data
 * @property {number} duration
 * @property {TracedFunction[] | null} functions in the order of the table
 * @property {TimelineData | null} timeline
 * @property {FlameData[] | null} flames
 */

/** @typedef {{whole: string, short?: string}} Name */

/**
 * @typedef {object} TracedFunction
 * @property {Name} name
 * @property {number} timed how many of its calls have a duration
 * @property {number} p50
 * @property {number} p99
 * @property {{from: string, to: string, count: number}[] | null} histogram
 * @property {LatencyMap | null} overTime
 */

/**
 * Calls counted by when they began, and by how long they took, on a logarithmic scale.
 * @typedef {object} LatencyMap
 * @property {number} columns
 * @property {number} rows
 * @property {number} low the duration at the bottom of row 0
 * @property {number} high the duration at the top of the last row
 * @property {Record<string, number>} cells by row * columns + column
 */

/** @typedef {[label: string, value: string]} Field */

/**
 * Neighbouring calls that the timeline leaves out.
 * @typedef {{lane: number, depth: number, start: number, end: number, calls: number}} Crowd
 */

/**
 * @typedef {object} TimelineData
 * @property {{name: string, id: string, process: string}[]} lanes the threads and goroutines
 * @property {CallColumns} calls
 * @property {Crowd[] | null} crowds
 * @property {[from: number, to: number][] | null} gaps the times in which events may be missing
 * @property {number} total how many calls there are, with those that were left out
 * @property {string[]} untimed why a call has no duration: the first for a duration of -1, the next for -2, and so on
 * @property {Field[][]} fields
 * @property {number[][]} stacks places in frames, innermost first
 * @property {{name: Name, place: string}[]} frames
 */

/**
 * The calls, in the order that they began. A time that is not known is negative.
 * @typedef {object} CallColumns
 * @property {number[]} wait its start, less that of the call before
 * @property {number[]} duration
 * @property {number[]} function
 * @property {number[]} lane
 * @property {number[]} depth
 * @property {number[]} nested the time in the traced calls within it
 * @property {number[]} preempted
 * @property {number[]} blocked
 * @property {number[]} args a place in fields, as are the next two
 * @property {number[]} results
 * @property {number[]} syscall
 * @property {number[]} stack a place in stacks
 */

/**
 * @typedef {object} FlameData
 * @property {{name: string, unit: "count" | "ns" | "bytes"}[]} measures
 * @property {boolean} isBottomUp whether each box is above its callers
 * @property {boolean} isAgainst whether the second measure is what to expect of the first
 * @property {Name[]} names
 * @property {Box[]} boxes the root first, and each before its callees
 */

/**
 * @typedef {object} Box
 * @property {number} name
 * @property {number} parent
 * @property {number[]} weights of the stacks that pass through it, by each measure
 * @property {number[]} [own] of those that end in it, if any do
 */

/**
 * @param {string} packed gzipped JSON, in base64
 * @returns {Promise<Data>}
 */
export function unpack(packed) {
  const binary = atob(packed);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) {
    bytes[i] = binary.charCodeAt(i);
  }
  const source = new ReadableStream({
    start(controller) {
      controller.enqueue(bytes);
      controller.close();
    },
  });
  return new Response(source.pipeThrough(new DecompressionStream("gzip"))).json();
}
