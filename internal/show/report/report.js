const controls = document.querySelector(".controls");
const pickedColumn = document.head.appendChild(document.createElement("style"));

function showChoice() {
  const { event, by, filter } = controls.elements;
  const column = `#source tr > :nth-child(${Number(event.value) + 1})`;
  pickedColumn.textContent = `${column} { display: table-cell; } ${column} small { display: inline; }`;
  for (const part of document.querySelectorAll("[data-event]")) part.hidden = part.dataset.event !== event.value;
  for (const part of document.querySelectorAll("[data-by]")) part.hidden = part.dataset.by !== by.value;
  const wanted = filter.value.toLowerCase();
  for (const row of document.querySelectorAll("#places tbody tr")) {
    row.hidden = !`${row.cells[0].textContent} ${row.cells[1].textContent}`.toLowerCase().includes(wanted);
  }
}
showChoice();
controls.addEventListener("input", showChoice);
controls.addEventListener("submit", (event) => event.preventDefault());

// A link to a function or a line opens its source before the browser scrolls there.
function openSource(hash) {
  const source = document.getElementById(hash.slice(1))?.closest("details");
  if (source) source.open = true;
}
document.addEventListener("click", (event) => openSource(event.target.closest("a")?.hash ?? ""));
openSource(location.hash);
