// What the page says of the selected call.

/** @import {Calls} from "./calls.js" */
/** @import {Field} from "./data.js" */
import { make, shown } from "./dom.js";
import { spellDuration, spellMoment, spellShare } from "./units.js";

/**
 * @param {Calls} calls
 * @param {number} call
 */
export function inspect(calls, call) {
  const { fields, calls: columns } = calls.data;
  const [args, results] = [fields[columns.args[call]], fields[columns.results[call]]];
  const parts = make("div", "parts", make("div", "timing", make("h4", "", "Time"), fieldList(timingOf(calls, call))));
  if (columns.blocked[call] >= 0 || columns.syscall[call] > 0) {
    parts.append(schedulingOf(calls, call));
  }
  if (args.length > 0) {
    parts.append(make("div", "arguments", make("h4", "", "Arguments"), fieldList(args)));
  }
  if (results.length > 0) {
    parts.append(make("div", "result", make("h4", "", "Result"), fieldList(results)));
  }
  if (columns.stack[call] > 0) {
    parts.append(stackOf(calls, call));
  }
  return [make("h3", "", calls.nameOf(call).whole), parts];
}

/** @param {Field[]} fields */
function fieldList(fields) {
  return make("dl", "", ...fields.flatMap(([label, value]) => [make("dt", "", label), make("dd", "", value)]));
}

/**
 * @param {Calls} calls
 * @param {number} call
 */
function timingOf(calls, call) {
  const { lanes, untimed, calls: columns } = calls.data;
  const [duration, nested, lane] = [columns.duration[call], columns.nested[call], lanes[columns.lane[call]]];
  /** @type {Field[]} */
  const fields = [["duration", duration < 0 ? untimed[-1 - duration] : spellDuration(duration)]];
  if (nested > 0) {
    fields.push(["self", spellDuration(duration - nested)]);
  }
  fields.push(["began at", spellMoment(calls.starts[call], 1e3)], ["on", `${lane.name}, ${lane.id}${lane.process}`]);
  return fields;
}

/**
 * @param {Calls} calls
 * @param {number} call
 */
function schedulingOf(calls, call) {
  const { fields, calls: columns } = calls.data;
  const [duration, preempted, blocked] = [columns.duration[call], columns.preempted[call], columns.blocked[call]];
  const states = [
    { label: "on CPU", style: "on-cpu", time: duration - preempted - blocked },
    { label: "preempted", style: "preempted", time: preempted },
    { label: "blocked", style: "blocked", time: blocked },
  ];
  const part = make("div", "scheduling", make("h4", "", "On and off CPU"));
  if (blocked >= 0) {
    const [bar, list] = [make("div", "split"), make("dl", "")];
    for (const { label, style, time } of states) {
      const piece = make("div", style);
      piece.style.flexGrow = String(time);
      bar.append(piece);
      list.append(
        make("dt", "", make("span", `key ${style}`), label),
        make("dd", "", `${spellDuration(time)} `, make("span", "faint", spellShare(time, duration))),
      );
    }
    part.append(bar, list);
  }
  part.append(fieldList(fields[columns.syscall[call]]));
  return part;
}

/**
 * @param {Calls} calls
 * @param {number} call
 */
function stackOf(calls, call) {
  const { stacks, frames, calls: columns } = calls.data;
  const list = make("ol", "");
  for (const number of stacks[columns.stack[call]]) {
    const { name, place } = frames[number];
    const item = make("li", "", make("span", "name", shown(name)), " ", make("span", "source", place));
    item.title = name.whole;
    list.append(item);
  }
  return make("div", "stack", make("h4", "", "Stack, innermost first"), list);
}
