// Drawing the timeline. The work grows with the pixels in sight, not with the calls.

/** @import {Calls, Row} from "./calls.js" */
/** @import {View} from "./view.js" */
import { rowHeight } from "./calls.js";
import { hueOf, prepare, themed } from "./canvas.js";
import { shown } from "./dom.js";
import { timeTicks } from "./units.js";

/**
 * Draws the strip that shows where the view lies in the recording, and the times below it.
 * @param {HTMLCanvasElement} ruler
 * @param {View} view
 * @param {number} width of the lanes, which may have lost some to a scroll bar
 */
export function paintRuler(ruler, view, width) {
  const { pen, height, width: fullWidth } = prepare(ruler);
  const scale = fullWidth / (view.last - view.first);
  pen.fillStyle = themed("stripe");
  pen.fillRect(0, 0, fullWidth, 14);
  pen.fillStyle = themed("bar");
  pen.roundRect(Math.min((view.from - view.first) * scale, fullWidth - 6), 5, Math.max(view.length * scale, 6), 4, 2);
  pen.fill();
  pen.fillStyle = themed("faint");
  for (const { time, label } of timeTicks(view.from, view.to, width)) {
    const x = Math.round(((time - view.from) * width) / view.length);
    pen.fillRect(x, height - 6, 1, 6);
    if (x + 5 + pen.measureText(label).width <= fullWidth) {
      pen.fillText(label, x + 5, height - 12);
    }
  }
}

/** Painter draws one frame of the lanes. */
export class Painter {
  /**
   * @param {HTMLCanvasElement} canvas
   * @param {Calls} calls
   * @param {View} view
   * @param {number} scrolled how many pixels of the lanes are above the canvas
   */
  constructor(canvas, calls, view, scrolled) {
    const { pen, width, height } = prepare(canvas);
    this.pen = pen;
    this.width = width;
    this.height = height;
    this.calls = calls;
    this.view = view;
    this.scrolled = scrolled;
    this.ink = themed("ink");
    this.faint = themed("faint");
    this.tint = themed("tint");
    this.sliver = themed("sliver");
    this.stripe = themed("stripe");
    this.crowd = themed("crowd");
    this.sans = pen.font;
    this.mono = `11px ${themed("mono")}`;
    pen.font = this.mono;
    this.letterWidth = pen.measureText("m").width;
  }

  /**
   * @param {boolean} isSearching
   * @param {number | undefined} selected
   */
  paint(isSearching, selected) {
    const { pen, calls } = this;
    pen.fillStyle = themed("line");
    for (const { time } of timeTicks(this.view.from, this.view.to, this.width)) {
      pen.fillRect(Math.round(this.xOf(time)), 0, 1, this.height);
    }
    const first = Math.max(Math.floor(this.scrolled / rowHeight), 0);
    calls.rows.slice(first, Math.ceil((this.scrolled + this.height) / rowHeight)).forEach((row, i) => {
      const y = (first + i) * rowHeight - this.scrolled;
      if (row.isTitle) {
        this.paintTitle(row, y);
        return;
      }
      pen.globalAlpha = isSearching ? 0.25 : 1;
      this.paintCrowds(row, y);
      this.paintCalls(row.calls, y);
      pen.globalAlpha = 1;
      this.paintCalls(row.matches, y);
    });
    this.paintGaps();
    if (selected !== undefined) {
      const [x, width] = this.extent(calls.starts[selected], calls.ends[selected]);
      pen.strokeStyle = this.ink;
      pen.lineWidth = 2;
      pen.strokeRect(x, calls.rowOf(selected) * rowHeight - this.scrolled + 1, width, rowHeight - 2);
    }
  }

  /** @param {number} time */
  xOf(time) {
    return ((time - this.view.from) * this.width) / this.view.length;
  }

  /**
   * Returns the left edge and width of a stretch of time: a pixel at least, and cut just out of sight.
   * @param {number} start
   * @param {number} end
   */
  extent(start, end) {
    const left = Math.min(Math.max(Math.floor(this.xOf(start)), -4), this.width + 4);
    return [left, Math.max(Math.min(Math.round(this.xOf(end)), this.width + 4) - left, 1)];
  }

  /**
   * @param {Row} row
   * @param {number} y
   */
  paintTitle(row, y) {
    const { pen } = this;
    const { name, id, process } = this.calls.data.lanes[row.lane];
    pen.fillStyle = this.stripe;
    pen.fillRect(0, y, this.width, rowHeight - 1);
    pen.fillStyle = this.ink;
    pen.font = `600 ${this.sans}`;
    pen.fillText(name, 8, y + rowHeight / 2);
    const x = 16 + pen.measureText(name).width;
    pen.fillStyle = this.faint;
    pen.font = this.sans;
    pen.fillText(id + process, x, y + rowHeight / 2);
    pen.font = this.mono;
  }

  /**
   * @param {Row} row
   * @param {number} y
   */
  paintCrowds(row, y) {
    this.pen.fillStyle = this.crowd;
    let paintedTo = -Infinity;
    for (const { start, end } of row.crowds) {
      if (end >= this.view.from && start <= this.view.to && this.xOf(end) >= paintedTo) {
        const [x, width] = this.extent(start, end);
        this.pen.fillRect(x, y + 6, width, rowHeight - 12);
        paintedTo = x + width;
      }
    }
  }

  /**
   * @param {number[]} list some calls of one row
   * @param {number} y
   */
  paintCalls(list, y) {
    const { pen, calls, view } = this;
    let next = calls.firstAfter(list, view.from);
    let colour = "";
    while (next < list.length && calls.starts[list[next]] <= view.to) {
      const call = list[next];
      const [x, width] = this.extent(calls.starts[call], calls.ends[call]);
      const wanted = `oklch(${width > 3 ? this.tint : this.sliver} ${hueOf(calls.data.calls.function[call])})`;
      if (colour !== wanted) {
        colour = wanted;
        pen.fillStyle = wanted; // slow, as it parses the text
      }
      const isTimed = calls.data.calls.duration[call] >= 0;
      if (isTimed) {
        pen.fillRect(x, y + 1, width > 2 ? width - 1 : width, rowHeight - 2);
      } else {
        pen.fillRect(x - 1, y + 4, 3, rowHeight - 8);
      }
      if (width > 5 * this.letterWidth) {
        this.paintLabel(call, Math.max(x, 0), x + width, y);
        colour = "";
      }
      // Pass over the calls that end within the pixels just painted.
      next = Math.max(next + 1, calls.firstAfter(list, view.timeAt((x + width) / this.width)));
    }
  }

  /**
   * @param {number} call
   * @param {number} left
   * @param {number} right
   * @param {number} y
   */
  paintLabel(call, left, right, y) {
    const { fields, calls } = this.calls.data;
    const room = Math.floor((right - left - 8) / this.letterWidth);
    const label = [shown(this.calls.nameOf(call)), ...fields[calls.args[call]].map((field) => field.join("="))].join(
      " ",
    );
    this.pen.fillStyle = this.ink;
    const text = label.length <= room ? label : `${label.slice(0, room - 1)}…`;
    this.pen.fillText(text, left + 4, y + rowHeight / 2 + 0.5, right - left - 6);
  }

  paintGaps() {
    this.pen.fillStyle = themed("danger");
    for (const [from, to] of this.calls.data.gaps ?? []) {
      const [x, width] = this.extent(from, to);
      this.pen.globalAlpha = 0.2;
      this.pen.fillRect(x, 0, width, this.height);
      // The band of a brief loss is too thin to notice without its cap.
      this.pen.globalAlpha = 1;
      this.pen.fillRect(x - 1, 0, width + 2, 4);
    }
  }
}
