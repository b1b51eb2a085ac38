// The views of the flame graph, of which one is in sight.

/** @import {FlameData} from "./data.js" */
import { FlameGraph } from "./flame.js";

/**
 * @param {HTMLElement} section
 * @param {FlameData[]} flames
 */
export function showFlames(section, flames) {
  const tabs = [...section.querySelectorAll(".views button")];
  const views = [...section.querySelectorAll(".view")].filter((view) => view instanceof HTMLElement);
  const graphs = views.map((view, i) => new FlameGraph(view, flames[i]));
  tabs.forEach((tab, chosen) => {
    tab.addEventListener("click", () => {
      views.forEach((view, i) => {
        view.hidden = i !== chosen;
        tabs[i].ariaPressed = String(i === chosen);
      });
      graphs[chosen].layOut();
    });
  });
}
