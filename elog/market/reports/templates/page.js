"use strict";
const byId = (id) => document.getElementById(id);
const grid = document.querySelector(".prices");
const fold = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

function filter() {
  const words = fold(byId("search").value).split(/\s+/);
  const category = byId("category")?.value;
  for (const body of grid.tBodies) {
    body.hidden = body.dataset.week !== byId("week").value;
    if (body.hidden) continue;
    let shown = 0;
    for (const row of body.rows) {
      const name = fold(row.cells[0].textContent);
      row.hidden =
        !words.every((word) => name.includes(word)) ||
        Boolean(category && row.dataset.category !== category) ||
        Boolean(byId("band")?.checked && !("band" in row.dataset));
      shown += !row.hidden;
    }
    byId("shown").textContent = `${shown} of ${body.rows.length} products. `;
  }
}

function sortBy(head) {
  const sign = head.ariaSort === "ascending" ? -1 : 1;
  for (const other of head.parentNode.cells) other.ariaSort = null;
  head.ariaSort = sign > 0 ? "ascending" : "descending";
  const text = (row) => row.cells[head.cellIndex].textContent;
  const number = (row) => parseFloat(text(row).replaceAll(",", "").replace("−", "-"));
  const compare = head.cellIndex
    ? (a, b) => !text(a) - !text(b) || sign * (number(a) - number(b))
    : (a, b) => sign * text(a).localeCompare(text(b), undefined, { numeric: true });
  for (const body of grid.tBodies) body.append(...[...body.rows].sort(compare));
}

function showHistory(id) {
  byId("product").value = id;
  for (const figure of document.querySelectorAll("figure")) figure.hidden = figure.id !== id;
}

for (const id of ["search", "category", "week", "band"]) byId(id)?.addEventListener("input", filter);
for (const head of grid.tHead.rows[0].cells) head.addEventListener("click", () => sortBy(head));
for (const link of document.links) link.addEventListener("click", () => showHistory(link.hash.slice(1)));
byId("product")?.addEventListener("input", (event) => showHistory(event.target.value));
filter();
