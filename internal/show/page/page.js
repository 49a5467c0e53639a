"use strict";

document.getElementById("theme").addEventListener("click", () => {
  const root = document.documentElement.style;
  const dark = root.colorScheme ? root.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.colorScheme = dark ? "light" : "dark";
});

const collator = new Intl.Collator("en", { numeric: true });

// Figures sort largest first and text from A; a second press turns the order round.
function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const cells = [...body.rows].map((row) => row.cells[heading.cellIndex]);
  const numeric = cells.some((cell) => "value" in cell.dataset);
  const order = heading.getAttribute("aria-sort");
  const descending = order ? order === "ascending" : numeric;
  const compare = numeric
    ? (a, b) => (a.dataset.value ?? -Number.MAX_VALUE) - (b.dataset.value ?? -Number.MAX_VALUE)
    : (a, b) => collator.compare(a.textContent, b.textContent);
  cells.sort((a, b) => (descending ? compare(b, a) : compare(a, b)));
  body.append(...cells.map((cell) => cell.parentElement));
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
}

// A button in each title lets the keyboard sort too.
for (const heading of document.querySelectorAll("table.sortable thead th:not(:empty)")) {
  const button = document.createElement("button");
  button.type = "button";
  button.append(...heading.childNodes);
  button.addEventListener("click", () => sortBy(heading));
  heading.append(button);
}
