// Axes, colour bars and tracks, as SVG. A `box` is a panel's rectangle in pixels: left, top, width and height.

import { createSvg } from "hiclear/elements";

const createLine = (x1, y1, x2, y2) => createSvg("line", { x1, y1, x2, y2, class: "axis" });
export const createLabel = (x, y, anchor, text) => createSvg("text", { x, y, "text-anchor": anchor }, text);

// Returns about `count` round positions, each as its fraction of the axis and its label. All labels have one unit.
function computeTicks(low, high, count) {
  const minStep = (high - low) / Math.max(2, count);
  const power = 10 ** Math.floor(Math.log10(minStep));
  const step = power * [1, 2, 5, 10].find((multiple) => multiple * power >= minStep);
  const [unitBp, unit] = high >= 1e6 ? [1e6, "Mb"] : [1e3, "kb"];
  const firstMultiple = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - firstMultiple + 1 }, (_, index) => {
    const position = (firstMultiple + index) * step;
    return [(position - low) / (high - low), `${+(position / unitBp).toFixed(6)}${position ? ` ${unit}` : ""}`];
  });
}

export function createPositionAxis({ left, top, width }, view) {
  const ticks = computeTicks(view.start, view.end, width / 80).flatMap(([fraction, text]) => {
    const x = left + fraction * width;
    return [createLine(x, top, x, top + 4), createLabel(x, top + 17, x > left + width - 25 ? "end" : "middle", text)];
  });
  return [createLine(left, top, left + width, top), ...ticks];
}

function createVerticalLabel(x, { top, height }, text) {
  const transform = `translate(${x} ${top + height / 2}) rotate(-90)`;
  return createSvg("text", { transform, "text-anchor": "middle" }, text);
}

export function createDistanceAxis(box, maxDistance) {
  const ticks = computeTicks(0, maxDistance, box.height / 40).flatMap(([fraction, text]) => {
    const y = box.top + (1 - fraction) * box.height;
    return [createLine(box.left - 4, y, box.left, y), createLabel(box.left - 6, y + 4, "end", text)];
  });
  return [createVerticalLabel(10, box, "Distance"), ...ticks];
}

// The bar lies above the right end of the map.
export function createColorBar({ left, top, width }, palette, ticks) {
  const colors = palette.slice(1); // the first is that of masked pixels
  const barWidth = Math.min(170, 0.45 * width);
  const barLeft = left + width - barWidth - 10;
  const step = barWidth / colors.length;
  const swatches = colors.map(([red, green, blue], index) => {
    const fill = `rgb(${red} ${green} ${blue})`;
    return createSvg("rect", { x: barLeft + index * step, y: top - 13, width: step + 0.5, height: 8, fill });
  });
  const outline = createSvg("rect", { x: barLeft, y: top - 13, width: barWidth, height: 8, class: "axis" });
  const labels = ticks.map(([fraction, text]) => createLabel(barLeft + fraction * barWidth, top - 17, "middle", text));
  return createSvg("g", { class: "color-bar" }, ...swatches, outline, ...labels);
}

// The track is filled from zero. Each pixel shows the mean of its bins.
export function createTrack(box, style, { codes, origin, resolution }, view) {
  const { low, high, steps, positiveColor, negativeColor } = style;
  const toY = (value) => box.top + ((high - value) / (high - low)) * box.height;
  const toBin = (x) => Math.floor((view.start + (x / box.width) * view.span - origin) / resolution);
  const pathsByColor = { [positiveColor]: "", [negativeColor]: "" };
  for (let x = 0; x < box.width; x++) {
    const firstBin = toBin(x);
    const validCodes = codes.subarray(Math.max(0, firstBin), Math.max(0, firstBin + 1, toBin(x + 1))).filter(Boolean);
    if (!validCodes.length) continue;
    const meanCode = validCodes.reduce((sum, code) => sum + code, 0) / validCodes.length;
    const value = low + ((meanCode - 1) / (steps - 1)) * (high - low);
    const color = value > 0 ? positiveColor : negativeColor;
    pathsByColor[color] += `M${box.left + x} ${toY(0)}V${toY(value).toFixed(1)}h1V${toY(0)}z`;
  }
  return [
    ...Object.entries(pathsByColor).map(([fill, d]) => createSvg("path", { d, fill, class: "track" })),
    createLine(box.left, toY(0), box.left + box.width, toY(0)),
    createLabel(box.left - 6, box.top + 8, "end", `${high}`),
    createLabel(box.left - 6, box.top + box.height, "end", `${low}`),
  ];
}
