// A function's latency over time: a grid whose cells are stronger the more calls they hold.

/** @import {LatencyMap, TracedFunction} from "./data.js" */
import { keepDrawn, prepare, themed } from "./canvas.js";
import { clamp, make } from "./dom.js";
import { spellCalls, spellDuration, spellMoment, timeTicks } from "./units.js";

/** The room for labels around the grid, in pixels. */
const plotMargin = { left: 52, right: 28, bottom: 20 };

/** How many pixels a finger may miss a cell by. */
const cellReach = 14;

/** @typedef {{column: number, row: number}} Cell */

/**
 * @param {TracedFunction} traced
 * @param {number} duration of the recording
 * @param {(isInCell: (start: number, duration: number) => boolean) => boolean} openCall
 *   goes to a call of the cell that was chosen, and says whether the timeline has one
 */
export function plotLatency(traced, duration, openCall) {
  const grid = traced.overTime;
  const title = "Over time";
  const [canvas, cursor] = [make("canvas", ""), make("div", "cursor")];
  const readout = make("h4", "", title);
  const plot = make("div", "over-time", readout, make("div", "plot", canvas, cursor));
  if (!grid) {
    return plot;
  }
  canvas.role = "application";
  canvas.tabIndex = 0;
  canvas.ariaLabel = `The calls of ${traced.name.whole} by time and duration. The arrows choose, and Enter opens.`;
  readout.ariaLive = "polite";
  keepDrawn(canvas, () => drawLatency(canvas, traced, grid, duration));

  const cells = filledCells(grid);
  /** @type {Cell | undefined} */
  let chosen;
  /** @param {Cell | undefined} cell */
  const choose = (cell) => {
    chosen = cell;
    cursor.hidden = !cell;
    readout.textContent = cell ? describeCell(grid, cell, duration / grid.columns) : title;
    if (cell) {
      const [x, y] = middleOf(cell, canvas, grid);
      Object.assign(cursor.style, { left: `${x}px`, top: `${y}px` });
    }
  };
  const open = () => {
    const cell = chosen;
    if (cell && !openCall((start, took) => isSameCell(cell, cellOf(grid, start / duration, took)))) {
      readout.textContent = "The timeline has left these calls out";
    }
  };
  choose(undefined);
  canvas.addEventListener("pointermove", (event) => choose(cellNear(event, cells, canvas, grid)));
  canvas.addEventListener("pointerleave", ({ pointerType }) => pointerType === "mouse" && choose(undefined));
  canvas.addEventListener("blur", () => choose(undefined));
  canvas.addEventListener("click", (event) => {
    choose(cellNear(event, cells, canvas, grid));
    open();
  });
  canvas.addEventListener("keydown", (event) => {
    if (event.key === "Enter") {
      open();
    } else if (event.key.startsWith("Arrow") && !event.altKey) {
      event.preventDefault();
      choose(chosen ? (cellBeyond(chosen, cells, event.key) ?? chosen) : cells[0]);
    }
  });
  return plot;
}

/**
 * Lists the cells that have calls, earliest first.
 * @param {LatencyMap} grid
 */
function filledCells({ cells, columns }) {
  return Object.keys(cells)
    .map((place) => ({ column: Number(place) % columns, row: Math.floor(Number(place) / columns) }))
    .sort((a, b) => a.column - b.column);
}

/**
 * Returns a call's cell, as latencyMap.add in functions.go does.
 * @param {LatencyMap} grid
 * @param {number} when the share of the recording that had passed as it began
 * @param {number} duration
 */
function cellOf({ columns, rows, low, high }, when, duration) {
  const height = Math.log(Math.max(duration, low) / low) / Math.log(high / low);
  return { column: clamp(Math.floor(when * columns), 0, columns - 1), row: Math.floor(height * rows) };
}

/**
 * @param {Cell} a
 * @param {Cell} b
 */
function isSameCell(a, b) {
  return a.column === b.column && a.row === b.row;
}

/**
 * @param {Cell} cell
 * @param {HTMLCanvasElement} canvas
 * @param {LatencyMap} grid
 */
function middleOf({ column, row }, canvas, grid) {
  const width = canvas.clientWidth - plotMargin.left - plotMargin.right;
  const height = canvas.clientHeight - plotMargin.bottom;
  return [plotMargin.left + (width * (column + 0.5)) / grid.columns, height * (1 - (row + 0.5) / grid.rows)];
}

/**
 * @param {MouseEvent} event
 * @param {Cell[]} cells
 * @param {HTMLCanvasElement} canvas
 * @param {LatencyMap} grid
 */
function cellNear({ offsetX, offsetY }, cells, canvas, grid) {
  const reach = Math.max(cellReach, canvas.clientWidth / grid.columns / 2);
  return nearestCell(cells, (cell) => {
    const [x, y] = middleOf(cell, canvas, grid);
    const distance = Math.hypot(x - offsetX, y - offsetY);
    return distance <= reach ? distance : Infinity;
  });
}

/**
 * Returns the nearest cell in an arrow's direction.
 * @param {Cell} from
 * @param {Cell[]} cells
 * @param {string} arrow
 */
function cellBeyond(from, cells, arrow) {
  const sign = arrow === "ArrowRight" || arrow === "ArrowUp" ? 1 : -1;
  return nearestCell(cells, ({ column, row }) => {
    const steps = [column - from.column, row - from.row];
    const [along, aside] = arrow === "ArrowUp" || arrow === "ArrowDown" ? steps.reverse() : steps;
    return sign * along > 0 ? sign * along + 2 * Math.abs(aside) : Infinity;
  });
}

/**
 * @param {Cell[]} cells
 * @param {(cell: Cell) => number} distanceTo
 * @returns {Cell | undefined}
 */
function nearestCell(cells, distanceTo) {
  const distances = cells.map(distanceTo);
  const least = Math.min(...distances);
  return least < Infinity ? cells[distances.indexOf(least)] : undefined;
}

/**
 * @param {LatencyMap} grid
 * @param {Cell} cell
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
