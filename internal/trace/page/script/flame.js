// The flame graph. Each box that is wide enough to see is a button.

/** @import {FlameData} from "./data.js" */
import { hueOf } from "./canvas.js";
import { contains, find, make, queryIn, shown } from "./dom.js";
import { followWidth } from "./fit.js";
import { spellBytes, spellCount, spellDuration, spellShare } from "./units.js";

const boxHeight = 20;
/** The least width, in pixels, that gets a button. */
const thinnestBox = 2;
/** In a box that is thinner than this, a name would be part of a letter. */
const thinnestLabel = 22;

/**
 * Neighbours differ, but all stay between teal and violet, so that the yellow of a match stands out.
 * @param {number} name
 */
function boxHueOf(name) {
  return 190 + hueOf(name) / 3;
}

export class FlameGraph {
  measure = 0;
  /** The box that has the full width. */
  widened = 0;
  /** @type {Map<number, HTMLButtonElement>} the boxes in sight */
  buttons = new Map();
  /** @type {number[]} the boxes that the search found, heaviest first */
  matches = [];
  laidOutWidth = 0;

  /**
   * @param {HTMLElement} section
   * @param {FlameData} data
   */
  constructor(section, data) {
    this.section = section;
    this.data = data;
    this.area = find(section, ".boxes div", HTMLElement);
    this.query = find(section, "input", HTMLInputElement);
    this.measures = [...section.querySelectorAll("[role=group] button")];
    /** @type {number[][]} */
    this.callees = data.boxes.map(() => []);
    data.boxes.forEach(({ parent }, box) => {
      this.callees[parent]?.push(box);
    });

    this.query.addEventListener("input", () => this.highlight());
    this.query.addEventListener("keydown", ({ key, shiftKey }) => key === "Enter" && this.goToMatch(shiftKey));
    this.area.addEventListener("pointerleave", () => this.describe(this.widened));
    find(section, ".reset", HTMLElement).addEventListener("click", () => this.goTo(0));
    this.measures.forEach((button, measure) => {
      button.addEventListener("click", () => {
        this.measure = measure;
        this.widen(this.weightOf(this.widened) > 0 ? this.widened : 0);
      });
    });
    followWidth(() => this.layOut());
  }

  layOut() {
    this.laidOutWidth = this.section.clientWidth;
    this.widen(this.widened);
  }

  /** @param {number} box */
  weightOf(box) {
    return this.data.boxes[box].weights[this.measure];
  }

  /** @param {number} box */
  widen(box) {
    this.widened = box;
    this.measures.forEach((button, measure) => {
      button.ariaPressed = String(measure === this.measure);
    });
    this.buttons.clear();
    this.area.replaceChildren();
    const callers = [];
    for (let at = this.data.boxes[box].parent; at >= 0; at = this.data.boxes[at].parent) {
      callers.unshift(at);
    }
    callers.forEach((caller, depth) => {
      this.addButton(caller, depth, 0, 1).classList.add("outer");
    });

    const whole = this.weightOf(box);
    const thinnestShare = thinnestBox / this.laidOutWidth;
    const placed = [{ box, depth: callers.length, left: 0, width: 1 }];
    for (const { box, depth, left, width } of placed) {
      this.addButton(box, depth, left, width);
      let next = left;
      for (const callee of this.callees[box].toSorted((a, b) => this.weightOf(b) - this.weightOf(a))) {
        const share = this.weightOf(callee) / whole;
        if (share >= thinnestShare) {
          placed.push({ box: callee, depth: depth + 1, left: next, width: share });
          next += share;
        }
      }
    }
    // It never shrinks, or the page would jump, and put another box under the pointer.
    const height = (placed[placed.length - 1].depth + 1) * boxHeight;
    this.area.style.height = `${Math.max(height, this.area.offsetHeight)}px`;
    this.buttons.get(box)?.setAttribute("tabindex", "0");
    this.describe(box);
    this.highlight();
  }

  /**
   * Widens a box, and brings it into sight.
   * @param {number} box
   */
  goTo(box) {
    this.widen(box);
    this.buttons.get(box)?.scrollIntoView({ block: "nearest" });
  }

  /** @param {boolean} backwards */
  goToMatch(backwards) {
    const current = this.matches.indexOf(this.widened);
    const next = this.matches.at(backwards ? Math.max(current, 0) - 1 : (current + 1) % this.matches.length);
    if (next !== undefined) {
      this.goTo(next);
    }
  }

  /**
   * @param {number} box
   * @param {number} depth
   * @param {number} left as a share of the whole width
   * @param {number} width
   */
  addButton(box, depth, left, width) {
    const { name, weights } = this.data.boxes[box];
    const button = make("button", "", shown(this.data.names[name]));
    button.tabIndex = -1;
    button.classList.toggle("thin", width * this.laidOutWidth < thinnestLabel);
    Object.assign(button.style, { top: `${depth * boxHeight}px`, left: `${100 * left}%`, width: `${100 * width}%` });
    button.style.setProperty("--hue", String(boxHueOf(name)));
    if (this.data.isAgainst && this.measure === 0) {
      button.style.setProperty("--extra", `${100 * Math.max(0, 1 - weights[1] / weights[0])}%`);
    }
    button.addEventListener("pointermove", () => this.describe(box));
    button.addEventListener("focus", () => this.describe(box));
    button.addEventListener("keydown", (event) => this.pressKey(event, box));
    button.addEventListener("click", () => {
      this.widen(box);
      this.buttons.get(box)?.focus({ preventScroll: true });
    });
    this.buttons.set(box, button);
    this.area.append(button);
    return button;
  }

  /**
   * @param {KeyboardEvent} event
   * @param {number} box
   */
  pressKey(event, box) {
    /** @param {number} caller */
    const calleesInSight = (caller) =>
      (this.callees[caller] ?? [])
        .filter((b) => this.buttons.has(b))
        .sort((a, b) => this.weightOf(b) - this.weightOf(a));
    const { parent } = this.data.boxes[box];
    const siblings = calleesInSight(parent);
    /** @type {Record<string, number | undefined>} */
    const targets = {
      ArrowUp: parent,
      ArrowDown: calleesInSight(box)[0],
      ArrowLeft: siblings[siblings.indexOf(box) - 1],
      ArrowRight: siblings[siblings.indexOf(box) + 1],
      Escape: 0,
    };
    if (event.key in targets) {
      event.preventDefault();
      if (event.key === "Escape") {
        this.widen(0);
      }
      this.buttons.get(targets[event.key] ?? box)?.focus();
    }
  }

  /** @param {number} weight */
  spellWeight(weight) {
    const { name, unit } = this.data.measures[this.measure];
    const spelled = {
      ns: spellDuration(weight),
      bytes: spellBytes(weight),
      count: `${spellCount(weight)} ${weight === 1 ? name.replace(/s$/, "") : name}`,
    };
    return spelled[unit];
  }

  /** @param {number} weight */
  spellPart(weight) {
    return `${this.spellWeight(weight)}, ${spellShare(weight, this.weightOf(0))}`;
  }

  /**
   * Says what a box's figure is the sum of, since it is not its function's own.
   * @param {number} box
   */
  describe(box) {
    const { name, own, parent, weights } = this.data.boxes[box];
    const ending = own?.[this.measure] ?? 0;
    const whole = this.data.names[name].whole;
    let sum = `the recorded stacks that pass through ${whole}`;
    if (box === 0) {
      sum = "all the recorded stacks";
    } else if (this.data.isBottomUp) {
      sum = parent === 0 ? `the recorded stacks that end in ${whole}` : `those above that were called by ${whole}`;
    } else if (ending === this.weightOf(box)) {
      sum = `the recorded stacks that end in ${whole}`;
    } else if (ending > 0) {
      sum += `, of which ${this.spellWeight(ending)} in itself`;
    }
    if (this.data.isAgainst) {
      const other = 1 - this.measure;
      sum += ` · in ${this.data.measures[other].name}: ${this.spellWeight(weights[other])}`;
    }
    const pointed = find(this.section, ".pointed", HTMLElement);
    pointed.textContent = `${this.spellPart(this.weightOf(box))} · the sum of ${sum}`;
    pointed.style.minHeight = `${pointed.offsetHeight}px`; // nor may this shrink
  }

  /** Marks the boxes that the search finds, and those that stand in for a match which is too thin to see. */
  highlight() {
    const query = queryIn(this.query);
    const { boxes, names } = this.data;
    const named = names.map(({ whole }) => query !== "" && contains(whole, query));
    const matched = boxes.map(({ name }, box) => box > 0 && named[name] && this.weightOf(box) > 0);
    this.matches = [...boxes.keys()].filter((box) => matched[box]).sort((a, b) => this.weightOf(b) - this.weightOf(a));
    /** @type {number[]} the box itself if it is in sight, or else the nearest caller that is */
    const inSight = [];
    boxes.forEach(({ parent }, box) => {
      inSight[box] = this.buttons.has(box) ? box : inSight[parent];
    });
    const hiding = new Set(this.matches.filter((box) => inSight[box] !== box).map((box) => inSight[box]));
    for (const [box, button] of this.buttons) {
      button.classList.toggle("matched", matched[box]);
      button.classList.toggle("hiding", hiding.has(box));
      button.classList.toggle("missed", query !== "" && !matched[box]);
    }
    find(this.section, ".found", HTMLOutputElement).value = query && this.spellMatches(matched);
  }

  /**
   * Adds up the matches that are not within another.
   * @param {boolean[]} matched
   */
  spellMatches(matched) {
    if (this.matches.length === 0) {
      return "No match";
    }
    /** @type {boolean[]} whether the box or one of its callers is matched */
    const covered = [];
    let weight = 0;
    this.data.boxes.forEach(({ parent }, box) => {
      covered[box] = matched[box] || covered[parent] === true;
      if (matched[box] && !covered[parent]) {
        weight += this.weightOf(box);
      }
    });
    const [place, count] = [this.matches.indexOf(this.widened) + 1, this.matches.length];
    const boxes = `${place > 0 ? `${spellCount(place)} of ` : ""}${spellCount(count)} ${count === 1 ? "box" : "boxes"}`;
    return `${boxes}: ${this.spellPart(weight)}`;
  }
}
