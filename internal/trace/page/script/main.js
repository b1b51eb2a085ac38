// Brings to life the sections that the page has. document.go joins the modules, and calls main.

import { Address } from "./address.js";
import { unpack } from "./data.js";
import { find } from "./dom.js";
import { fitTable, followWidth, signMore } from "./fit.js";
import { showFlames } from "./flames.js";
import { LatencyCards } from "./latency.js";
import { addSwatches, enlivenTable } from "./table.js";
import { Timeline } from "./timeline.js";

export async function main() {
  const data = await unpack(find(document, "#data", HTMLTemplateElement).content.textContent);
  /** @param {string} id */
  const section = (id) => find(document, `#${id}`, HTMLElement);
  followWidth(() => document.querySelectorAll(".scrolls").forEach(fitTable));
  document.querySelectorAll(".scrolls, .lanes, .boxes, .command").forEach(signMore);
  if (data.functions?.length) {
    enlivenTable(section("functions"));
  }
  if (data.flames?.length) {
    showFlames(section("flame"), data.flames);
  }
  if (data.timeline) {
    const timeline = new Timeline(section("timeline"), data, data.timeline, new Address());
    const isTimed = data.functions?.some(({ timed }) => timed > 0);
    timeline.view.showAll();
    addSwatches(section("functions"), new Set(data.timeline.calls.function));
    const cards = isTimed ? new LatencyCards(section("latency"), data, timeline) : undefined;
    followLinks(timeline, cards);
  }
  document.body.classList.add("ready");
}

/**
 * An address that ends in #call-N or #function-N opens there, so it can be sent to a colleague.
 * @param {Timeline} timeline
 * @param {LatencyCards | undefined} cards
 */
function followLinks(timeline, cards) {
  const follow = () => {
    const [, kind, number] = /^#(call|function)-(\d+)$/.exec(location.hash) ?? [];
    if (kind === "call") {
      timeline.open(Number(number));
    } else if (kind === "function") {
      cards?.reveal(Number(number));
    }
  };
  addEventListener("hashchange", follow);
  // A second click on the same link changes no hash.
  addEventListener("click", ({ target }) => {
    if (target instanceof Element && target.closest("a")?.hash === location.hash) {
      follow();
    }
  });
  follow();
}
