// The tooltip with the values of the hovered or focused mark.

import { createHtml, getElement } from "hiclear/elements";
import { formatLocus } from "hiclear/locus";
import { formatCell } from "hiclear/rows";

const GAP_PX = 8;

// Without arguments, hides the tooltip.
export function showTooltip(row, node) {
  const tooltip = getElement("tooltip");
  tooltip.hidden = !row || !node.isConnected;
  if (tooltip.hidden) return;
  const lines = row.listing.columns
    .filter(({ type }) => type !== "group")
    .map((column) => {
      const cells = [`${column.label} `, formatCell(column, row)].map((text) => createHtml("span", {}, text));
      return createHtml("div", {}, ...cells);
    });
  const heading = createHtml("strong", {}, row.group.label);
  tooltip.replaceChildren(heading, createHtml("div", {}, formatLocus(row)), ...lines);

  // Under the mark, the tooltip covers no map.
  const stageBounds = getElement("stage").getBoundingClientRect();
  const markBounds = node.getBoundingClientRect();
  const left = markBounds.left + markBounds.width / 2 - stageBounds.left - tooltip.offsetWidth / 2;
  tooltip.style.left = `${Math.max(0, Math.min(left, stageBounds.width - tooltip.offsetWidth))}px`;
  tooltip.style.top = `${markBounds.bottom - stageBounds.top + GAP_PX}px`;
}
