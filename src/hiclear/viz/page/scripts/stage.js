// The browser's drawing area: the maps, then a lane for each listing's marks, the tracks, and the position axis.

import { createColorBar, createDistanceAxis, createLabel, createPositionAxis, createTrack } from "hiclear/axes";
import { decodeChromosome, findZoomLevel, isDecoded, paintBand } from "hiclear/bands";
import { createHtml, createSvg, getElement, setAttributes } from "hiclear/elements";
import { formatLength } from "hiclear/locus";
import { Marks } from "hiclear/marks";
import { showTooltip } from "hiclear/tooltip";

const LEFT_MARGIN_PX = 62;
const HEADING_PX = { map: 36, lane: 23 };
const HEIGHT_PX = { marker: 34, bar: 18, track: 48, axis: 24 };

function describeResolution(zoomLevel, chromosome) {
  if (!zoomLevel) return "";
  const text = `The map is shown in ${formatLength(zoomLevel.resolution)} bins`;
  if (zoomLevel.resolution <= chromosome.resolution) return `${text}.`;
  const analysisResolution = formatLength(chromosome.resolution);
  return `${text}, coarser than the ${analysisResolution} of the analysis; the plot command can draw finer ones.`;
}

export class Stage {
  #isDrawScheduled = false;

  constructor(data, view) {
    Object.assign(this, { data, view, node: getElement("stage"), background: createSvg("g") });
    this.canvases = data.layers.map(({ label }) =>
      createHtml("canvas", { role: "img", "aria-label": `Contact map: ${label}` }),
    );
    this.marks = data.listings.filter(({ loci }) => loci).map((listing) => new Marks(listing, view, showTooltip));
    this.overlay = createSvg("svg", {}, this.background, ...this.marks.map((marks) => marks.viewport));
    this.node.prepend(...this.canvases, this.overlay);
    view.addEventListener("change", () => {
      showTooltip();
      this.scheduleDraw();
    });
    new ResizeObserver(() => this.scheduleDraw()).observe(this.node);
  }

  // The horizontal extent of the maps in client coordinates, for converting a pointer's x to a position.
  get mapBounds() {
    const { left, width } = this.node.getBoundingClientRect();
    return { left: left + LEFT_MARGIN_PX, width: width - LEFT_MARGIN_PX };
  }

  async scheduleDraw() {
    await decodeChromosome(this.view.chromosome);
    if (this.#isDrawScheduled) return;
    this.#isDrawScheduled = true;
    requestAnimationFrame(() => {
      this.#isDrawScheduled = false;
      this.#draw();
    });
  }

  async focusRow(row) {
    await decodeChromosome(row.chromosome);
    this.#draw();
    this.marks.find((marks) => marks.listing === row.listing).focus(row);
  }

  // Paints the map of layer `index`, and returns its colour bar.
  #paintMap(index, box, zoomLevel) {
    const canvas = this.canvases[index];
    const { palette } = this.data.layers[index];
    const { codes, ticks } = zoomLevel.layers[index];
    canvas.style.cssText = `left: ${box.left}px; top: ${box.top}px; width: ${box.width}px; height: ${box.height}px`;
    const pixelRatio = Math.min(devicePixelRatio, 2);
    setAttributes(canvas, { width: Math.ceil(box.width * pixelRatio), height: Math.ceil(box.height * pixelRatio) });
    paintBand(canvas, zoomLevel, codes, palette, this.view, box.maxDistance);
    return createColorBar(box, palette, ticks);
  }

  #draw() {
    const { data, view } = this;
    const { chromosome } = view;
    const width = this.node.clientWidth - LEFT_MARGIN_PX;
    if (width <= 0 || !isDecoded(chromosome)) return; // another call follows once the frame is visible or decoded

    const nodes = [];
    let bottom = 0;
    function addPanel(title, headingHeight, height) {
      const box = { left: LEFT_MARGIN_PX, top: bottom + headingHeight, width, height };
      nodes.push(createSvg("g", { class: "heading" }, createLabel(0, box.top - 6, "start", title)));
      bottom = box.top + height;
      return box;
    }

    // The map keeps its aspect ratio until the view exceeds its maximum distance; beyond that it is stretched.
    const height = Math.round(Math.max(130 - 15 * data.layers.length, width * data.heightToWidth));
    const maxDistance = Math.min(chromosome.maxDistance, (2 * height * view.span) / width);
    const zoomLevel = findZoomLevel(chromosome, maxDistance);
    const mapBoxes = data.layers.map((layer, index) => {
      const box = { ...addPanel(layer.label, HEADING_PX.map, height), maxDistance };
      this.canvases[index].hidden = !zoomLevel;
      if (zoomLevel) nodes.push(this.#paintMap(index, box, zoomLevel));
      const border = createSvg("rect", { x: box.left, y: box.top, width: width - 0.5, height, class: "axis" });
      nodes.push(border, ...createDistanceAxis(box, maxDistance));
      return box;
    });
    for (const marks of this.marks) {
      const { shape, title } = marks.listing;
      const hasLane = shape in HEIGHT_PX; // the other shapes lie on the map
      marks.draw(hasLane ? addPanel(title, HEADING_PX.lane, HEIGHT_PX[shape]) : mapBoxes.at(-1));
    }
    data.tracks.forEach((track, index) => {
      const box = addPanel(track.label, HEADING_PX.lane, HEIGHT_PX.track);
      nodes.push(...createTrack(box, track, chromosome.tracks[index], view));
    });
    nodes.push(...createPositionAxis(addPanel("", 6, HEIGHT_PX.axis), view));
    this.background.replaceChildren(...nodes);
    this.overlay.setAttribute("height", bottom);
    getElement("bins").textContent = describeResolution(zoomLevel, chromosome);
  }
}
