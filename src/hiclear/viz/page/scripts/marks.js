// The marks of one listing: markers, bars, outlines or circles. Tab focuses one of them, and the arrow keys the others.

import { createSvg, setAttributes } from "hiclear/elements";
import { formatLocus } from "hiclear/locus";

const HIT_WIDTH_PX = 16; // wide enough for a finger, if the marks are that far apart

// Each shape returns its visible path, that path's stroke width, and the path that receives pointer events.
// `left` and `right` are the row's ends, and `spacing` the mean distance between marks, in pixels.
const SHAPES = {
  marker({ weight }, x, _, { top, height }, spacing) {
    const tipY = top + height - 3 - weight * (height - 6);
    const hitWidth = Math.min(HIT_WIDTH_PX, spacing);
    return {
      path: `M${x} ${top + height}V${tipY}`,
      strokeWidth: Math.min(1.5 + 2.5 * weight, Math.max(0.7, spacing / 3)),
      hitPath: `M${x - hitWidth / 2} ${top}h${hitWidth}v${height}h${-hitWidth}z`,
    };
  },
  bar(_, left, right, { top, height }) {
    const width = Math.max(right - left, 1);
    return {
      path: `M${left} ${top + height / 2}h${width}`,
      strokeWidth: height - 4,
      hitPath: `M${left} ${top}h${width}v${height}H${left}z`,
    };
  },
  outline({ start, end, weight }, left, right, { top, height, maxDistance }, spacing) {
    const apexY = top + height * (1 - (end - start) / maxDistance);
    const path = `M${left} ${top + height}L${(left + right) / 2} ${apexY}L${right} ${top + height}`;
    return { path, strokeWidth: (0.8 + 1.1 * weight) * Math.min(1, 0.3 + spacing / 20), hitPath: path };
  },
  circle({ start, end, weight }, left, right, { top, height, maxDistance }, spacing) {
    const radius = Math.min(HIT_WIDTH_PX / 2, 2 + spacing / 3);
    const centerY = top + height * (1 - (end - start) / maxDistance);
    const halfCircle = (direction) => `a${radius} ${radius} 0 1 0 ${2 * direction * radius} 0`;
    const path = `M${(left + right) / 2 - radius} ${centerY}${halfCircle(1)}${halfCircle(-1)}`;
    return { path, strokeWidth: (0.8 + weight) * Math.min(1, 0.3 + spacing / 20), hitPath: path };
  },
};

export class Marks {
  #nodesByRow = new Map();
  #drawnRows = [];

  // `onHover(row, node)` is called when a mark is hovered, tapped or focused, and without arguments when it is left.
  constructor(listing, view, onHover) {
    Object.assign(this, { listing, view, onHover });
    this.node = createSvg("g", { role: "group", "aria-label": listing.title, class: `marks ${listing.shape}` });
    this.viewport = createSvg("svg", {}, this.node); // clips the marks to their panel
    // Longer rows come first, so that a nested domain lies on top of its parent.
    this.rows = listing.rows.toSorted((first, second) => first.start - second.start || second.end - first.end);
  }

  // A row of a hidden group appears once it has been selected in its table.
  #listChromosomeRows() {
    return this.rows.filter(
      (row) => row.chromosome === this.view.chromosome && (row.group.visible || row === this.selectedRow),
    );
  }

  #getNode(row) {
    if (!this.#nodesByRow.has(row)) {
      const paths = ["halo", "stroke", "target"].map((className) => createSvg("path", { class: className }));
      const label = `${row.group.label} at ${formatLocus(row)}`;
      const attributes = { class: "mark", role: "img", "aria-label": label, stroke: row.group.color };
      const node = createSvg("g", attributes, ...paths);
      node.onpointerenter = (event) => event.pointerType !== "touch" && this.onHover(row, node);
      node.onpointerleave = (event) => event.pointerType !== "touch" && this.onHover();
      node.onclick = () => this.focus(row);
      node.onfocus = () => this.onHover(row, node);
      node.onblur = () => this.onHover();
      node.onkeydown = (event) => this.#focusNeighbor(row, event);
      this.#nodesByRow.set(row, node);
    }
    return this.#nodesByRow.get(row);
  }

  #focusNeighbor(row, event) {
    const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!direction || event.altKey) return;
    event.preventDefault();
    event.stopPropagation();
    const rows = this.#listChromosomeRows();
    const neighbor = rows[rows.indexOf(row) + direction];
    if (!neighbor) return;
    const { start, end } = this.view;
    const midpoint = (neighbor.start + neighbor.end) / 2;
    if (midpoint <= start || midpoint >= end) this.view.pan(midpoint - (start + end) / 2);
    this.focus(neighbor);
  }

  focus(row) {
    this.selectedRow = row;
    if (this.box) this.draw(this.box);
    this.#getNode(row).focus({ preventScroll: true });
    this.onHover(row, this.#getNode(row));
  }

  // `box` is the panel. That of a map also has the `maxDistance` at its top.
  draw(box) {
    this.box = box;
    const { left: x, top: y, width, height } = box;
    setAttributes(this.viewport, { x, y, width, height, viewBox: `${x} ${y} ${width} ${height}` });

    const { start, end, span } = this.view;
    const rows = this.#listChromosomeRows().filter((row) => row.end >= start && row.start <= end);
    const rowSet = new Set(rows);
    for (const row of this.#drawnRows) if (!rowSet.has(row)) this.#getNode(row).remove();
    this.#drawnRows = rows;

    const toX = (position) => x + ((position - start) / span) * width;
    const createShape = SHAPES[this.listing.shape];
    const spacing = width / rows.length;
    const firstRow = rows.find((row) => row.start > start) ?? rows[0];
    const tabStop = rowSet.has(this.selectedRow) ? this.selectedRow : firstRow;
    let nextNode = null; // nodes that stay are never moved, since that would take the focus from them
    for (const row of rows.toReversed()) {
      const node = this.#getNode(row);
      const { path, strokeWidth, hitPath } = createShape(row, toX(row.start), toX(row.end), box, spacing);
      const [halo, stroke, target] = node.children;
      setAttributes(halo, { d: path, "stroke-width": strokeWidth * 2.2 });
      setAttributes(stroke, { d: path, "stroke-width": strokeWidth });
      target.setAttribute("d", hitPath);
      node.setAttribute("tabindex", row === tabStop ? 0 : -1);
      node.classList.toggle("selected", row === this.selectedRow);
      if (!node.parentNode) this.node.insertBefore(node, nextNode);
      nextNode = node;
    }
  }
}
