// Sorting and filtering the table of functions.

import { contains, find } from "./dom.js";

/** @param {HTMLElement} section */
export function enlivenTable(section) {
  const body = find(section, "tbody", HTMLTableSectionElement);
  const rows = [...body.rows];
  const headers = [...section.querySelectorAll("thead th")];
  headers.forEach((header, column) => {
    header.addEventListener("click", () => {
      const firstOrder = column === 0 ? "ascending" : "descending";
      const otherOrder = column === 0 ? "descending" : "ascending";
      const order = header.ariaSort === firstOrder ? otherOrder : firstOrder;
      for (const other of headers) {
        other.ariaSort = other === header ? order : null;
      }
      for (const row of sortRows(rows, column, order === "ascending" ? 1 : -1)) {
        body.append(row);
      }
    });
  });

  const filter = section.querySelector("input");
  filter?.addEventListener("input", () => {
    for (const row of rows) {
      row.hidden = !contains(wholeNameIn(row), filter.value);
    }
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
