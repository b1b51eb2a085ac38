// Keeping what does not fit from misleading: no figure is cut, and what scrolls says so.

import { make } from "./dom.js";

/**
 * Calls back now, and whenever the page's width changes.
 * @param {() => void} layOut
 */
export function followWidth(layOut) {
  let width = document.body.clientWidth;
  addEventListener("resize", () => {
    if (document.body.clientWidth !== width) {
      width = document.body.clientWidth;
      layOut();
    }
  });
  layOut();
}

/**
 * Scrolling sideways would cut figures, and part them from their names. So a table that
 * is too wide becomes a list, with each row's name above its labelled figures.
 * @param {Element} panel
 */
export function fitTable(panel) {
  panel.classList.remove("stacked");
  if (panel.scrollWidth <= panel.clientWidth) {
    return;
  }
  const titles = [...panel.querySelectorAll("thead tr > *")].map((title) => title.textContent.trim());
  for (const row of panel.querySelector("tbody")?.rows ?? []) {
    row.style.setProperty("--depth", String(row.querySelectorAll(".branch i").length));
    [...row.cells].forEach((cell, column) => {
      cell.dataset.title = titles[column] ?? "";
    });
  }
  panel.classList.add("stacked");
}

/**
 * Puts a line under a box that scrolls, since a phone shows no scroll bar.
 * @param {Element} box
 */
export function signMore(box) {
  const sign = make("div", "below");
  sign.ariaHidden = "true";
  box.after(sign);
  const update = () => {
    const beyond = box.scrollHeight - box.clientHeight;
    sign.hidden = beyond <= 1;
    sign.textContent = box.scrollTop < beyond - 1 ? "↓ more below" : "↑ more above";
  };
  box.addEventListener("scroll", update);
  // The sign changes the layout, which an observer may not do within its own call.
  const observer = new ResizeObserver(() => requestAnimationFrame(update));
  for (const element of [box, ...box.children]) {
    observer.observe(element);
  }
  update();
}
