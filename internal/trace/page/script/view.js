// The part of the recording that the timeline shows.

import { clamp } from "./dom.js";

/** The shortest time that can fill the width, in nanoseconds. */
const closestZoom = 50;

export class View {
  /**
   * @param {number} first
   * @param {number} last
   * @param {() => void} onChange
   */
  constructor(first, last, onChange) {
    this.first = first;
    this.last = Math.max(last, first + closestZoom);
    this.from = this.first;
    this.to = this.last;
    this.onChange = onChange;
  }

  get length() {
    return this.to - this.from;
  }

  /** @param {number} across 0 at the left edge, and 1 at the right */
  timeAt(across) {
    return this.from + across * this.length;
  }

  /**
   * @param {number} from
   * @param {number} length
   */
  show(from, length) {
    const allowed = clamp(length, closestZoom, this.last - this.first);
    this.from = clamp(from, this.first, this.last - allowed);
    this.to = this.from + allowed;
    this.onChange();
  }

  showAll() {
    this.show(this.first, Infinity);
  }

  /**
   * Shows a stretch of time in the middle, with some of what is around it.
   * @param {number} from
   * @param {number} to
   */
  fit(from, to) {
    const length = Math.max((to - from) * 1.5, closestZoom);
    this.show((from + to - length) / 2, length);
  }

  /** @param {number} time */
  centre(time) {
    this.show(time - this.length / 2, this.length);
  }

  /** @param {number} widths how far to move to later times */
  pan(widths) {
    this.show(this.timeAt(widths), this.length);
  }

  /**
   * @param {number} factor above 1 to zoom in
   * @param {number} across the place that stays still
   */
  zoom(factor, across) {
    const length = Math.max(this.length / factor, closestZoom);
    this.show(this.timeAt(across) - across * length, length);
  }
}
