// Decoding and painting maps. They arrive as deflated bytes: 0 is masked, and 1 upwards are the steps of a scale.

async function inflate(base64) {
  const deflated = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  const stream = new Blob([deflated]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

const listArrays = ({ zoomLevels, tracks }) => [...zoomLevels.flatMap((level) => level.layers), ...tracks];

// Sets `codes` on each of a chromosome's maps and tracks, once.
export function decodeChromosome(chromosome) {
  chromosome.decoding ??= Promise.all(
    listArrays(chromosome).map(async (array) => (array.codes = await inflate(array.encoded))),
  );
  return chromosome.decoding;
}

export const isDecoded = (chromosome) => listArrays(chromosome).every(({ codes }) => codes);

// Returns the finest zoom level that extends to `distance`. They are ordered from fine and narrow to coarse and wide.
export const findZoomLevel = ({ zoomLevels }, distance) =>
  zoomLevels.find((level) => level.maxDistance >= distance) ?? zoomLevels.at(-1);

function findBin({ edges, origin, resolution }, position) {
  if (!edges) return Math.floor((position - origin) / resolution);
  let low = -1;
  let high = edges.length;
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (edges[middle] <= position) low = middle;
    else high = middle;
  }
  return low;
}

// x is the midpoint of a pair of loci, and y their distance, up to `maxDistance`.
export function paintBand(canvas, zoomLevel, codes, palette, { start, span }, maxDistance) {
  const { width, height } = canvas;
  const { binCount, diagonalCount } = zoomLevel;
  const context = canvas.getContext("2d");
  const image = context.createImageData(width, height);
  const pixels = new Uint32Array(image.data.buffer);
  const colors = new Uint32Array(Uint8Array.from(palette.flat()).buffer);
  for (let y = 0; y < height; y++) {
    const halfDistance = ((height - y - 0.5) / height) * (maxDistance / 2);
    for (let x = 0; x < width; x++) {
      const midpoint = start + ((x + 0.5) / width) * span;
      const firstBin = findBin(zoomLevel, midpoint - halfDistance);
      const secondBin = findBin(zoomLevel, midpoint + halfDistance);
      const diagonal = secondBin - firstBin;
      if (firstBin >= 0 && secondBin < binCount && diagonal < diagonalCount)
        pixels[y * width + x] = colors[codes[firstBin * diagonalCount + diagonal]];
    }
  }
  context.putImageData(image, 0, 0);
}
