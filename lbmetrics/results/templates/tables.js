// Sorting and copying the page's tables. Users' text only ever becomes text nodes, here and in rows.js.
"use strict";

const inOrder = new Intl.Collator("en", { numeric: true }).compare;

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

const labelOf = (cell) => cell.dataset.label.replace(/\s+/g, " ");

// A cell's text, without the marks that a number may carry.
function plainText(cell) {
  const text = cell.textContent.replace(/\s+/g, " ").trim();
  if (!cell.classList.contains("number")) return text;
  return text === "missing" || text === "-" ? "" : text.replace(/[*↑↓‡()]|^\+/g, "");
}

function sortBy(table, column, isDescending) {
  const groups = [];
  for (const row of table.tBodies[0].rows) {
    if (row.classList.contains("attached")) groups.at(-1).push(row);
    else groups.push([row]);
  }
  const isNumber = groups[0][0].cells[column].classList.contains("number");
  const textOf = ([row]) => plainText(row.cells[column]);
  const numberOf = (group) => parseFloat(textOf(group).replace(/[<,]/g, ""));
  const ascending = isNumber ? (a, b) => numberOf(a) - numberOf(b) : (a, b) => inOrder(textOf(a), textOf(b));
  // In either direction, the figures that are not ranked come after the others, and the blank ones last.
  const tier = (group) => (isNumber && Number.isNaN(numberOf(group)) ? 2 : group[0].cells[column].dataset.unranked ? 1 : 0);
  groups.sort((a, b) => tier(a) - tier(b) || ascending(a, b) * (isDescending ? -1 : 1) || 0);
  table.tBodies[0].append(...groups.flat());
}

// Numbers sort from the highest at the first click, and names from A.
function makeSortable(table) {
  if (table.tBodies[0].rows.length < 2) return;
  const headers = [...table.querySelectorAll("th[scope=col]")];
  for (const [column, header] of headers.entries()) {
    if (!header.textContent) continue;
    header.replaceChildren(element("button", { type: "button", title: "Sort by this column" }, header.textContent));
    header.addEventListener("click", () => {
      const before = header.getAttribute("aria-sort");
      const isDescending = before ? before === "ascending" : header.classList.contains("number");
      for (const other of headers) other.removeAttribute("aria-sort");
      header.setAttribute("aria-sort", isDescending ? "descending" : "ascending");
      sortBy(table, column, isDescending);
    });
  }
}

// What a row's marks said, since the copied numbers have none.
function noteOn(cells) {
  const unranked = cells.filter((cell) => cell.dataset.unranked);
  const reasons = [...new Set(unranked.map((cell) => cell.dataset.unranked))].join("; ");
  return reasons && `Not ranked (${reasons}): ${unranked.map(labelOf).join(", ")}`;
}

// Tabs and line breaks are what a spreadsheet reads. The quote keeps a run's name from being taken as a formula.
async function copyTable(button) {
  const table = button.parentElement.querySelector("table");
  const rows = [...table.tBodies[0].rows].map((row) => [...row.cells]);
  const lines = [rows[0].map(labelOf), ...rows.map((row) => row.map(plainText))];
  const notes = ["Note", ...rows.map(noteOn)];
  if (rows.some(noteOn)) lines.forEach((line, number) => line.push(notes[number]));
  const harmless = (text) => text.replace(/^(?=[=@"+]|-(?![\d.]+$))/, "'");
  try {
    await navigator.clipboard.writeText(lines.map((line) => line.map(harmless).join("\t")).join("\n"));
    button.textContent = "Copied";
  } catch {
    getSelection().selectAllChildren(table);
    button.textContent = "Selected: now press Ctrl+C";
  }
}

document.querySelectorAll("table.figures").forEach(makeSortable);
for (const button of document.querySelectorAll(".copy")) button.addEventListener("click", () => copyTable(button));
