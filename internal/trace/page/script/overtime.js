// A function's latency over time: a grid whose cells are stronger the more calls they hold.

/** @import {LatencyMap, TracedFunction} from "./data.js" */
import { keepDrawn, prepare, themed } from "./canvas.js";
import { make } from "./dom.js";
import { spellCalls, spellDuration, spellMoment, timeTicks } from "./units.js";

/** The room for labels around the grid, in pixels. */
const plotMargin = { left: 52, right: 28, bottom: 20 };

/**
 * @param {TracedFunction} traced
 * @param {number} duration of the recording
 * @param {(from: number, to: number) => void} onPick is told of the time that was clicked
 */
export function plotLatency(traced, duration, onPick) {
  const grid = traced.overTime;
  const title = "Over time";
  const canvas = make("canvas", "");
  const readout = make("h4", "", title);
  const plot = make("div", "over-time", readout, make("div", "plot", canvas));
  if (!grid) {
    return plot;
  }
  canvas.role = "img";
  canvas.ariaLabel = `The duration of each call of ${traced.name.whole}, by when it began`;
  keepDrawn(canvas, () => drawLatency(canvas, traced, grid, duration));

  const slice = duration / grid.columns;
  canvas.addEventListener("pointermove", (event) => {
    const cell = cellUnder(event, canvas, grid);
    readout.textContent = cell ? describeCell(grid, cell, slice) : title;
  });
  canvas.addEventListener("pointerleave", () => readout.replaceChildren(title));
  canvas.addEventListener("click", (event) => {
    const cell = cellUnder(event, canvas, grid);
    if (cell) {
      onPick(cell.column * slice, (cell.column + 1) * slice);
    }
  });
  return plot;
}

/**
 * @param {MouseEvent} event
 * @param {HTMLCanvasElement} canvas
 * @param {LatencyMap} grid
 */
function cellUnder(event, canvas, grid) {
  const across = (event.offsetX - plotMargin.left) / (canvas.clientWidth - plotMargin.left - plotMargin.right);
  const up = 1 - event.offsetY / (canvas.clientHeight - plotMargin.bottom);
  if (across < 0 || across >= 1 || up < 0 || up >= 1) {
    return undefined;
  }
  return { column: Math.floor(across * grid.columns), row: Math.floor(up * grid.rows) };
}

/**
 * @param {LatencyMap} grid
 * @param {{column: number, row: number}} cell
 * @param {number} slice the time that a column covers
 */
function describeCell(grid, { column, row }, slice) {
  const middle = grid.low * (grid.high / grid.low) ** ((row + 0.5) / grid.rows);
  const calls = spellCalls(grid.cells[row * grid.columns + column] ?? 0);
  return `${calls} of about ${spellDuration(Math.round(middle))}, at ${spellMoment(column * slice, slice)}`;
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {TracedFunction} traced
 * @param {LatencyMap} grid
 * @param {number} duration
 */
function drawLatency(canvas, traced, grid, duration) {
  const { pen, ...size } = prepare(canvas);
  const { left } = plotMargin;
  const width = size.width - left - plotMargin.right;
  const height = size.height - plotMargin.bottom;
  const [line, faint] = [themed("line"), themed("faint")];
  /** @param {number} ns */
  const yOf = (ns) => height * (1 - Math.log(Math.max(ns, grid.low) / grid.low) / Math.log(grid.high / grid.low));

  pen.textAlign = "right";
  for (const ns of durationTicks(grid, height)) {
    pen.fillStyle = line;
    pen.fillRect(left, Math.round(yOf(ns)), width, 1);
    pen.fillStyle = faint;
    pen.fillText(spellDuration(ns).replace(/\.0+ /, " "), left - 6, Math.max(yOf(ns), 6));
  }
  pen.textAlign = "center";
  pen.fillStyle = faint;
  pen.fillRect(left, height, width, 1);
  for (const { time, label } of timeTicks(0, duration, width)) {
    const x = left + Math.round((width * time) / Math.max(duration, 1));
    pen.fillRect(x, height, 1, 4);
    pen.fillText(label, x, height + 13);
  }

  const [cellWidth, cellHeight] = [width / grid.columns, height / grid.rows];
  const fullest = Math.max(2, ...Object.values(grid.cells));
  const faintest = 0.25 + 1 / fullest;
  pen.fillStyle = themed("accent");
  for (const [place, calls] of Object.entries(grid.cells)) {
    const [row, column] = [Math.floor(Number(place) / grid.columns), Number(place) % grid.columns];
    const [x, y] = [Math.round(column * cellWidth), Math.round(row * cellHeight)];
    const [right, top] = [Math.round((column + 1) * cellWidth), Math.round((row + 1) * cellHeight)];
    pen.globalAlpha = faintest + ((1 - faintest) * Math.log(calls)) / Math.log(fullest);
    pen.fillRect(left + x, height - top, right - x, top - y);
  }

  pen.globalAlpha = 1;
  pen.textAlign = "left";
  pen.fillStyle = faint;
  /**
   * @param {string} label
   * @param {number} y
   */
  const mark = (label, y) => {
    for (let x = 0; x < width; x += 6) {
      pen.fillRect(left + x, Math.round(y), 2, 1);
    }
    pen.fillText(label, left + width + 6, Math.max(y, 6));
  };
  mark("p50", yOf(traced.p50));
  if (yOf(traced.p50) - yOf(traced.p99) > 11) {
    mark("p99", yOf(traced.p99));
  }
}

/**
 * Lists round durations for the scale: the finest series that has room.
 * @param {LatencyMap} grid
 * @param {number} height in pixels
 */
function durationTicks({ low, high }, height) {
  /** @type {number[]} */
  let ticks = [];
  for (const series of [[1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8], [1, 2, 5], [1]]) {
    ticks = [];
    for (let power = 10 ** Math.floor(Math.log10(low)); power <= high; power *= 10) {
      ticks.push(...series.map((n) => Math.round(n * power)).filter((ns) => ns >= low && ns <= high));
    }
    if (ticks.length <= height / 24) {
      break;
    }
  }
  return ticks;
}
