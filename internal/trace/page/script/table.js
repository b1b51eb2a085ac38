// Sorting and filtering the table of functions.

import { hueOf } from "./canvas.js";
import { contains, find, make, queryIn } from "./dom.js";
import { fitTable } from "./fit.js";
import { spellCount } from "./units.js";

/**
 * Makes the table the key to the timeline's colours.
 * @param {HTMLElement} section
 * @param {Set<number>} drawn the functions that the timeline has
 */
export function addSwatches(section, drawn) {
  const names = section.querySelectorAll("tbody th");
  for (const number of drawn) {
    const swatch = make("span", "key swatch");
    swatch.style.setProperty("--hue", String(hueOf(number)));
    names[number].prepend(swatch);
  }
}

/** @param {HTMLElement} section */
export function enlivenTable(section) {
  const body = find(section, "tbody", HTMLTableSectionElement);
  const more = find(section, ".more", HTMLButtonElement);
  const filter = section.querySelector("input");
  const rows = [...body.rows];
  let limit = Number(section.dataset.first);

  const showRows = () => {
    let matches = 0;
    for (const row of body.rows) {
      const isMatch = contains(wholeNameIn(row), queryIn(filter));
      matches += Number(isMatch);
      row.hidden = !isMatch || matches > limit;
    }
    more.hidden = matches <= limit;
    more.textContent = `Show all ${spellCount(matches)} rows`;
    fitTable(find(section, ".scrolls", HTMLElement));
  };
  filter?.addEventListener("input", showRows);
  more.addEventListener("click", () => {
    limit = Infinity;
    showRows();
  });
  showRows();

  const headers = [...section.querySelectorAll("thead th")];
  headers.forEach((header, column) => {
    header.addEventListener("click", () => {
      const [firstOrder, otherOrder] = column === 0 ? ["ascending", "descending"] : ["descending", "ascending"];
      const order = header.ariaSort === firstOrder ? otherOrder : firstOrder;
      for (const other of headers) {
        other.ariaSort = other === header ? order : null;
      }
      for (const row of sortRows(rows, column, order === "ascending" ? 1 : -1)) {
        body.append(row);
      }
      showRows();
    });
  });
}

/**
 * A row without the figure goes last, whichever the direction.
 * @param {HTMLTableRowElement[]} rows
 * @param {number} column
 * @param {1 | -1} direction
 */
function sortRows(rows, column, direction) {
  if (column === 0) {
    const collator = new Intl.Collator("en", { numeric: true });
    return rows.toSorted((a, b) => direction * collator.compare(wholeNameIn(a), wholeNameIn(b)));
  }
  /** @param {HTMLTableRowElement} row */
  const rank = (row) => {
    const value = row.cells[column].dataset.value;
    return value === undefined ? Number.MAX_VALUE : direction * Number(value);
  };
  return rows.toSorted((a, b) => rank(a) - rank(b));
}

/** @param {HTMLTableRowElement} row */
function wholeNameIn(row) {
  const name = find(row, ".name", HTMLElement);
  return name.title || name.textContent;
}
