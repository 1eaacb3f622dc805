// A listing as a paginated table that can be sorted, and filtered by group.

import { createHtml } from "hiclear/elements";
import { formatCount, formatLocus } from "hiclear/locus";
import { formatCell } from "hiclear/rows";

const PAGE_ROWS = 10;

function createColumns({ columns, loci }, onSelect) {
  const locusColumn = {
    label: "Locus",
    description: "Click it to see the locus on the map",
    type: "text",
    getValue: ({ index }) => index, // rows arrive in genomic order
    createCell: (row) =>
      Object.assign(createHtml("button", { class: "link" }, formatLocus(row)), { onclick: () => onSelect(row) }),
  };
  const valueColumns = columns.map((column) => ({
    ...column,
    getValue: ({ index }) => column.values[index],
    createCell: (row) => formatCell(column, row),
  }));
  return loci ? [locusColumn, ...valueColumns] : valueColumns;
}

// Rows without a value come last in either direction.
function sortRows(rows, { getValue }, descending) {
  const compare = (first, second) =>
    (first === null) - (second === null) || (first < second ? -1 : first > second ? 1 : 0) * (descending ? -1 : 1);
  return rows.toSorted((first, second) => compare(getValue(first), getValue(second)));
}

// Returns the table and its controls. `onSelect(row)` is called when a row's locus is clicked.
export function createSortableTable(listing, onSelect) {
  const columns = createColumns(listing, onSelect);
  const state = {
    sortColumn: columns.find(({ label }) => label === listing.sortBy),
    descending: listing.descending,
    offset: 0,
  };
  const body = createHtml("tbody");
  const rangeLabel = createHtml("span", { "aria-live": "polite" });
  const previousButton = createHtml("button", {}, "Previous");
  const nextButton = createHtml("button", {}, "Next");
  const options = ["All", ...listing.groups.map(({ label }) => label)].map((text) => createHtml("option", {}, text));
  const menuLabel = `Which ${listing.title.toLowerCase()} to list`;
  const groupMenu = createHtml("select", { "aria-label": menuLabel, autocomplete: "off" }, ...options);
  const headings = columns.map((column) => {
    const button = createHtml("button", { title: column.description }, column.label);
    button.onclick = () =>
      updateTable({ sortColumn: column, descending: column === state.sortColumn && !state.descending, offset: 0 });
    return createHtml("th", { scope: "col", class: column.type }, button);
  });

  function updateTable(stateChange) {
    const { sortColumn, descending, offset } = Object.assign(state, stateChange);
    const group = listing.groups[groupMenu.selectedIndex - 1];
    const filteredRows = listing.rows.filter((row) => !group || row.group === group);
    const pageRows = sortRows(filteredRows, sortColumn, descending).slice(offset, offset + PAGE_ROWS);
    const createCells = (row) =>
      columns.map(({ type, createCell }) => createHtml("td", { class: type }, createCell(row)));
    body.replaceChildren(...pageRows.map((row) => createHtml("tr", {}, ...createCells(row))));
    const order = descending ? "descending" : "ascending";
    headings.forEach((heading, index) =>
      heading.setAttribute("aria-sort", columns[index] === sortColumn ? order : "none"),
    );
    const range = `${formatCount(offset + 1)} to ${formatCount(offset + pageRows.length)}`;
    rangeLabel.textContent = `${range} of ${formatCount(filteredRows.length)}`;
    previousButton.disabled = offset === 0;
    nextButton.disabled = offset + PAGE_ROWS >= filteredRows.length;
  }

  groupMenu.hidden = listing.groups.length < 2;
  groupMenu.onchange = () => updateTable({ offset: 0 });
  previousButton.onclick = () => updateTable({ offset: state.offset - PAGE_ROWS });
  nextButton.onclick = () => updateTable({ offset: state.offset + PAGE_ROWS });
  updateTable({});
  const table = createHtml("table", {}, createHtml("thead", {}, createHtml("tr", {}, ...headings)), body);
  return [
    createHtml("div", { class: "scroll" }, table),
    createHtml("div", { class: "controls" }, previousButton, nextButton, rangeLabel, groupMenu),
  ];
}
