// Panning and zooming the timeline with a mouse, a touchpad or fingers.

/** @import {View} from "./view.js" */
import { clamp } from "./dom.js";

/** How many pixels a pointer may slip, and still click. */
const clickSlack = 4;

/**
 * A plain turn of the wheel is left to scroll the page.
 * @param {HTMLCanvasElement} canvas
 * @param {View} view
 * @param {(event: MouseEvent) => void} onClick
 */
export function followGestures(canvas, view, onClick) {
  /** @type {Map<number, number>} where each pointer that is down was last */
  const held = new Map();
  let travelled = 0;

  canvas.addEventListener("pointerdown", (event) => {
    if (event.button === 0) {
      canvas.setPointerCapture(event.pointerId);
      held.set(event.pointerId, event.offsetX);
      travelled = 0;
    }
  });
  canvas.addEventListener("pointermove", (event) => {
    const before = held.get(event.pointerId);
    if (before === undefined) {
      return;
    }
    const now = event.offsetX;
    const other = [...held].find(([id]) => id !== event.pointerId)?.[1];
    held.set(event.pointerId, now);
    travelled += Math.abs(now - before);
    if (other === undefined) {
      view.pan((before - now) / canvas.clientWidth);
    } else {
      const spread = Math.max(Math.abs(now - other), clickSlack) / Math.max(Math.abs(before - other), clickSlack);
      view.zoom(spread, other / canvas.clientWidth);
    }
  });
  canvas.addEventListener("pointerup", (event) => held.delete(event.pointerId));
  canvas.addEventListener("pointercancel", (event) => held.delete(event.pointerId));
  canvas.addEventListener("click", (event) => {
    if (travelled <= clickSlack) {
      onClick(event);
    }
  });

  /** @param {WheelEvent} event */
  const turn = (event) => {
    const sideways = event.shiftKey ? event.deltaX + event.deltaY : event.deltaX;
    if (event.ctrlKey || event.metaKey) {
      // A pinch on a touchpad comes as many small turns, and a mouse's notch as one large one.
      view.zoom(Math.exp(-clamp(event.deltaY, -40, 40) / 100), event.offsetX / canvas.clientWidth);
      event.preventDefault();
    } else if (event.shiftKey || Math.abs(sideways) > Math.abs(event.deltaY)) {
      view.pan(sideways / canvas.clientWidth);
      event.preventDefault();
    }
  };
  canvas.addEventListener("wheel", turn, { passive: false });
}

/**
 * The ruler's strip stands for the whole recording. Pressing on it moves the view there.
 * @param {HTMLCanvasElement} ruler
 * @param {View} view
 */
export function followRuler(ruler, view) {
  /** @param {PointerEvent} event */
  const move = (event) => {
    if (ruler.hasPointerCapture(event.pointerId)) {
      view.centre(view.first + ((view.last - view.first) * event.offsetX) / ruler.clientWidth);
    }
  };
  ruler.addEventListener("pointerdown", (event) => {
    ruler.setPointerCapture(event.pointerId);
    move(event);
  });
  ruler.addEventListener("pointermove", move);
}
