// What the charts that are drawn on a canvas share.

/**
 * Sizes a canvas for the screen, and returns a clear context that measures in CSS pixels.
 * @param {HTMLCanvasElement} canvas
 */
export function prepare(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const pen = canvas.getContext("2d");
  if (!pen) {
    throw new Error("this browser cannot draw on a canvas");
  }
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.textBaseline = "middle";
  pen.font = `11px ${themed("sans")}`;
  return { pen, width, height };
}

/**
 * Returns a variable of style.css, which follows the reader's light or dark theme.
 * @param {string} variable
 */
export function themed(variable) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${variable}`).trim();
}

/**
 * Draws when a canvas is first laid out, and again when its size or the theme changes.
 * @param {Element} element
 * @param {() => void} draw
 */
export function keepDrawn(element, draw) {
  new ResizeObserver(draw).observe(element);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
}

/**
 * Returns a hue that is far from those of the numbers near it.
 * @param {number} number
 */
export function hueOf(number) {
  const goldenAngle = 137.5;
  return (255 + number * goldenAngle) % 360;
}
