// A card for each timed function, with its histogram and its latency over time.

/** @import {Data, TracedFunction} from "./data.js" */
/** @import {Timeline} from "./timeline.js" */
import { find, make } from "./dom.js";
import { plotLatency } from "./overtime.js";
import { spellCalls, spellCount, spellShare } from "./units.js";

/** How many cards are made at a time. A glob can match thousands of functions. */
const cardsAtOnce = 10;

export class LatencyCards {
  /**
   * @param {HTMLElement} section
   * @param {Data} data
   * @param {Timeline} timeline
   */
  constructor(section, data, timeline) {
    this.functions = data.functions ?? [];
    this.duration = data.duration;
    this.timeline = timeline;
    this.cards = find(section, ".cards", HTMLElement);
    this.more = find(section, ".more", HTMLButtonElement);
    /** The functions that have no card yet. */
    this.waiting = [...this.functions.keys()].filter((number) => this.functions[number].timed > 0);
    this.more.addEventListener("click", () => this.add(this.waiting.slice(0, 5 * cardsAtOnce)));
    this.add(this.waiting.slice(0, cardsAtOnce));
  }

  /** @param {number} number a function's place in the table */
  reveal(number) {
    this.add(this.waiting.filter((waiting) => waiting === number));
    const card = document.getElementById(`function-${number}`);
    card?.scrollIntoView();
    card?.focus({ preventScroll: true });
  }

  /** @param {number[]} numbers */
  add(numbers) {
    this.cards.append(...numbers.map((number) => this.card(number)));
    this.waiting = this.waiting.filter((number) => !numbers.includes(number));
    this.more.hidden = this.waiting.length === 0;
    this.more.textContent = `Show more functions (${spellCount(this.waiting.length)} left)`;
  }

  /** @param {number} number */
  card(number) {
    const traced = this.functions[number];
    const heading = make("div", "heading", make("h3", "", traced.name.whole));
    const slowest = this.timeline.calls.slowestOf(number);
    if (slowest !== undefined) {
      const link = make("a", "", "Its slowest call");
      link.href = `#call-${slowest}`;
      heading.append(link);
    }
    const overTime = plotLatency(traced, this.duration, (isInCell) => {
      const call = this.timeline.calls.slowestOf(number, isInCell);
      if (call !== undefined) {
        this.timeline.address.visit(`#call-${call}`, `#function-${number}`);
      }
      return call !== undefined;
    });
    const card = make("article", "panel card", heading, make("div", "charts", histogramOf(traced), overTime));
    card.id = `function-${number}`;
    card.tabIndex = -1;
    return card;
  }
}

/** @param {TracedFunction} traced */
function histogramOf(traced) {
  const buckets = traced.histogram ?? [];
  const fullest = Math.max(...buckets.map((bucket) => bucket.count));
  const rows = buckets.map(({ from, to, count }) => {
    const bar = make("div", "");
    // The rare slow call is what people look for, so no bar is too thin to see.
    bar.style.width = count ? `max(2px, ${(100 * count) / fullest}%)` : "0";
    return make(
      "tr",
      count ? "" : "faint",
      make("th", "", `${from} – ${to}`),
      make("td", "", spellCount(count)),
      make("td", "faint", count ? spellShare(count, traced.timed) : ""),
      make("td", "bar", bar),
    );
  });
  const title = make("h4", "", `Durations of ${spellCalls(traced.timed)}`);
  return make("div", "", title, make("table", "histogram", make("tbody", "", ...rows)));
}
