// The timeline's section: its controls, its keys, and the call that is selected.

/** @import {Address} from "./address.js" */
/** @import {Data, TimelineData} from "./data.js" */
import { Calls, rowHeight } from "./calls.js";
import { keepDrawn } from "./canvas.js";
import { clamp, find, queryIn } from "./dom.js";
import { followGestures, followRuler } from "./gestures.js";
import { inspect } from "./inspector.js";
import { Painter, paintRuler } from "./painter.js";
import { spellCalls, spellCount, spellDuration, spellMoment } from "./units.js";
import { View } from "./view.js";

export class Timeline {
  /** @type {number | undefined} */
  selected;
  /** @type {number[]} the calls that the search found */
  matches = [];
  isDrawDue = false;

  /**
   * @param {HTMLElement} section
   * @param {Data} data
   * @param {TimelineData} timeline
   * @param {Address} address
   */
  constructor(section, data, timeline, address) {
    this.address = address;
    this.section = section;
    this.calls = new Calls(timeline, data.functions ?? []);
    // An event may be stamped a moment outside the window.
    const last = this.calls.ends.reduce((a, b) => Math.max(a, b), data.duration);
    this.view = new View(Math.min(this.calls.starts[0], 0), last, () => this.redraw());
    this.lanes = find(section, ".lanes", HTMLElement);
    this.canvas = find(section, ".lanes canvas", HTMLCanvasElement);
    this.ruler = find(section, ".ruler", HTMLCanvasElement);
    this.query = find(section, "input", HTMLInputElement);

    // The canvas stays in sight, while a tall box around it scrolls.
    find(section, ".lanes div", HTMLElement).style.height = `${this.calls.rows.length * rowHeight + 4}px`;
    keepDrawn(this.lanes, () => this.draw());
    this.lanes.addEventListener("scroll", () => this.draw());
    this.followPointer();
    this.followControls();
  }

  followPointer() {
    const pointed = find(this.section, ".pointed", HTMLElement);
    followRuler(this.ruler, this.view);
    followGestures(this.canvas, this.view, (event) => {
      this.select(this.under(event).call);
      pointed.textContent = this.describe(event); // a finger cannot hover
    });
    this.canvas.addEventListener("dblclick", () => this.fitSelected());
    this.canvas.addEventListener("pointermove", (event) => {
      pointed.textContent = this.describe(event);
      this.canvas.style.cursor = this.under(event).call === undefined ? "" : "pointer";
    });
    this.canvas.addEventListener("pointerleave", () => pointed.replaceChildren());
  }

  followControls() {
    find(this.section, ".in", HTMLElement).addEventListener("click", () => this.zoom(2));
    find(this.section, ".out", HTMLElement).addEventListener("click", () => this.zoom(1 / 2));
    find(this.section, ".reset", HTMLElement).addEventListener("click", () => this.view.showAll());
    this.query.addEventListener("input", () => this.search());
    this.query.addEventListener("keydown", (event) => {
      if (event.key === "Enter") {
        this.selectMatch(event.shiftKey);
      }
    });

    /** @type {Record<string, (() => void) | undefined>} */
    const actions = {
      w: () => this.zoom(1.5),
      s: () => this.zoom(1 / 1.5),
      "+": () => this.zoom(1.5),
      "=": () => this.zoom(1.5),
      "-": () => this.zoom(1 / 1.5),
      a: () => this.view.pan(-0.2),
      d: () => this.view.pan(0.2),
      f: () => this.fitSelected(),
      0: () => this.view.showAll(),
      escape: () => this.select(undefined),
      arrowleft: () => this.stepAlong(-1),
      arrowright: () => this.stepAlong(1),
      arrowup: () => this.stepAcross(-1),
      arrowdown: () => this.stepAcross(1),
    };
    this.lanes.addEventListener("keydown", (event) => {
      const action = actions[event.key.toLowerCase()];
      if (action && !event.ctrlKey && !event.metaKey && !event.altKey) {
        event.preventDefault();
        action();
      }
    });
  }

  redraw() {
    if (!this.isDrawDue) {
      this.isDrawDue = true;
      requestAnimationFrame(() => this.draw());
    }
    const { from, to, length } = this.view;
    const range = `${spellMoment(from, length / 100, to)} – ${spellMoment(to, length / 100)}`;
    find(this.section, ".range", HTMLOutputElement).value = `${spellDuration(Math.round(length))}: ${range}`;
  }

  draw() {
    this.isDrawDue = false;
    this.canvas.style.height = `${this.lanes.clientHeight}px`;
    paintRuler(this.ruler, this.view, this.canvas.clientWidth);
    const isSearching = queryIn(this.query) !== "";
    new Painter(this.canvas, this.calls, this.view, this.lanes.scrollTop).paint(isSearching, this.selected);
  }

  /** @param {MouseEvent} event */
  under(event) {
    const row = this.calls.rows.at(Math.floor((Math.max(event.offsetY, 0) + this.lanes.scrollTop) / rowHeight));
    const time = this.view.timeAt(event.offsetX / this.canvas.clientWidth);
    const reach = (4 * this.view.length) / this.canvas.clientWidth;
    const call = row && (this.calls.nearest(row.matches, time, reach) ?? this.calls.nearest(row.calls, time, reach));
    return { row, time, call };
  }

  /** @param {MouseEvent} event */
  describe(event) {
    const { row, time, call } = this.under(event);
    if (call !== undefined) {
      const duration = this.calls.data.calls.duration[call];
      return (duration < 0 ? "" : `${spellDuration(duration)} · `) + this.calls.nameOf(call).whole;
    }
    const crowd = row?.crowds.find(({ start, end }) => start <= time && time <= end);
    if (crowd) {
      return `${spellCalls(crowd.calls)} left out of the timeline`;
    }
    const isInGap = this.calls.data.gaps?.some(([from, to]) => from <= time && time <= to);
    return isInGap ? "Events are missing here" : "";
  }

  /** @param {number | undefined} call */
  select(call) {
    if (call !== undefined || this.selected !== undefined) {
      this.address.replace(call === undefined ? "#timeline" : `#call-${call}`);
    }
    this.selected = call;
    find(this.section, ".call", HTMLElement).replaceChildren(...(call === undefined ? [] : inspect(this.calls, call)));
    this.redraw();
  }

  /**
   * Selects a call, and moves no further than it takes to see it.
   * @param {number | undefined} call
   */
  moveTo(call) {
    if (call === undefined) {
      return;
    }
    this.select(call);
    if (this.calls.ends[call] < this.view.from || this.calls.starts[call] > this.view.to) {
      this.view.centre(this.calls.starts[call]);
    }
    const top = this.calls.rowOf(call) * rowHeight;
    const room = this.lanes.clientHeight;
    if (top < this.lanes.scrollTop || top + rowHeight > this.lanes.scrollTop + room) {
      const title = (this.calls.firstRows[this.calls.data.calls.lane[call]] - 1) * rowHeight;
      this.lanes.scrollTop = Math.max(title, top - room / 2);
    }
  }

  /**
   * Brings the reader here from a link to a call.
   * @param {number} call
   */
  open(call) {
    if (call < this.calls.starts.length) {
      this.moveTo(call);
      this.fitSelected();
      this.section.scrollIntoView();
      this.lanes.focus({ preventScroll: true });
    }
  }

  fitSelected() {
    if (this.selected !== undefined) {
      const [start, end] = [this.calls.starts[this.selected], this.calls.ends[this.selected]];
      const margin = start === end ? 50e3 : 0; // a moment has no length to fit
      this.view.fit(start - margin, end + margin);
    }
  }

  /**
   * Zooms about the selected call if it is in sight, and else about the middle.
   * @param {number} factor
   */
  zoom(factor) {
    const { selected, calls, view } = this;
    const middle = selected === undefined ? view.timeAt(0.5) : (calls.starts[selected] + calls.ends[selected]) / 2;
    const across = (middle - view.from) / view.length;
    view.zoom(factor, across === clamp(across, 0, 1) ? across : 0.5);
  }

  /** @param {1 | -1} direction */
  stepAlong(direction) {
    if (this.selected === undefined) {
      this.stepAcross(1);
      return;
    }
    const row = this.calls.rows[this.calls.rowOf(this.selected)].calls;
    this.moveTo(row[row.indexOf(this.selected) + direction]);
  }

  /** @param {1 | -1} direction */
  stepAcross(direction) {
    const { selected, calls } = this;
    const time = selected === undefined ? this.view.from : calls.starts[selected];
    const current = selected === undefined ? -1 : calls.rowOf(selected);
    const filled = [...calls.rows.keys()].filter((row) => calls.rows[row].calls.length > 0);
    const next = direction > 0 ? filled.find((row) => row > current) : filled.findLast((row) => row < current);
    if (next !== undefined) {
      // The first call that is not yet over is a callee going down, and the caller going up.
      const row = calls.rows[next].calls;
      this.moveTo(row[calls.firstAfter(row, time)] ?? row.at(-1));
    }
  }

  search() {
    this.matches = this.calls.search(queryIn(this.query));
    this.tellMatches("");
    this.redraw();
  }

  /** @param {string} place which of the matches is selected, if one is */
  tellMatches(place) {
    const [kept, total] = [this.calls.starts.length, this.calls.data.total];
    const scope = kept < total ? `; the search covers only ${spellCount(kept)} of ${spellCalls(total)}` : "";
    const found = `${place}${spellCalls(this.matches.length)}${scope}`;
    find(this.section, ".found", HTMLOutputElement).value = queryIn(this.query) && found;
  }

  /** @param {boolean} backwards */
  selectMatch(backwards) {
    const { matches, selected = -1 } = this;
    const next = backwards ? matches.findLast((call) => call < selected) : matches.find((call) => call > selected);
    const call = next ?? matches.at(backwards ? -1 : 0);
    if (call !== undefined) {
      this.moveTo(call);
      this.fitSelected();
      this.tellMatches(`${spellCount(matches.indexOf(call) + 1)} of `);
    }
  }
}
