// The entry point. It builds the browser and the tables from the data that `browser.py` and `listings.py` embed.

import { syncAddress } from "hiclear/address";
import { connectControls, showMessage } from "hiclear/controls";
import { getElement } from "hiclear/elements";
import { connectGestures } from "hiclear/gestures";
import { createRows } from "hiclear/rows";
import { Stage } from "hiclear/stage";
import { createSortableTable } from "hiclear/tables";
import { View } from "hiclear/view";

// Returns the function that navigates to the locus of a table row.
function startBrowser(data) {
  const view = new View(data.chromosomes[data.initialIndex]);
  const stage = new Stage(data, view);
  connectControls(view, data);
  connectGestures(stage, view);
  syncAddress(view, data.chromosomes, showMessage);
  return (row) => {
    const margin = (row.end - row.start) * 1.5;
    getElement("browser").scrollIntoView();
    view.jump({ ...row, start: row.start - margin, end: row.end + margin });
    stage.focusRow(row);
  };
}

const data = JSON.parse(getElement("data").textContent);
for (const listing of data.listings) listing.rows = createRows(listing, data.chromosomes);
const navigateToRow = data.chromosomes && startBrowser(data);
for (const listing of data.listings) getElement(listing.id).append(...createSortableTable(listing, navigateToRow));
