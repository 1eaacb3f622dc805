// Parsing and formatting lengths and loci.

const UNITS_BP = { "": 1, k: 1e3, m: 1e6, g: 1e9 };
const LENGTH = String.raw`(\d[\d,]*\.?\d*(?:e\+?\d+)?)\s*([kmg]?)(?:bp?)?`;
const RANGE = new RegExp(String.raw`^${LENGTH}(?:(?:\s*(?:-|–|\.\.)\s*|\s+)${LENGTH})?$`, "i");

export const formatCount = (number) => Math.round(number).toLocaleString("en-US");

export function formatLength(bp, digits = 4) {
  const [unitBp, unit] = bp >= 1e6 ? [1e6, "Mb"] : bp >= 1e3 ? [1e3, "kb"] : [1, "bp"];
  return `${+(bp / unitBp).toPrecision(digits)} ${unit}`;
}

export function formatLocus({ chromosome, start, end }, format = formatCount) {
  return `${chromosome.name}:${format(start)}${end > start ? `-${format(end)}` : ""}`;
}

// Without commas, for links and commands.
export const formatPlainLocus = (locus) => formatLocus(locus, Math.round);

function findChromosome(name, chromosomes) {
  const normalizeName = (text) => text.toLowerCase().replace(/^chr/, "");
  return (
    chromosomes.find((chromosome) => chromosome.name === name) ??
    chromosomes.find((chromosome) => normalizeName(chromosome.name) === normalizeName(name))
  );
}

function parseRange([, first, firstUnit, second, secondUnit]) {
  const toBp = (digits, unit) => Math.round(digits.replaceAll(",", "") * UNITS_BP[unit.toLowerCase()]);
  if (second === undefined) return [toBp(first, firstUnit), toBp(first, firstUnit)];
  const end = toBp(second, secondUnit);
  const sharesUnit = !firstUnit && toBp(first, secondUnit) < end; // as in 10-12Mb
  return [toBp(first, sharesUnit ? secondUnit : firstUnit), end];
}

// Parses a chromosome, a range or position on it, or a range on `currentChromosome`. Throws a RangeError otherwise.
export function parseLocus(input, chromosomes, currentChromosome) {
  const text = input.trim();
  const nameMatch = findChromosome(text, chromosomes);
  if (nameMatch) return { chromosome: nameMatch, start: nameMatch.start, end: nameMatch.end };

  // Names may hold colons, so the range starts after the last one.
  const [, name, range] = /^(.+):\s*([^:]*)$/.exec(text) ?? /^([^\s-]+)\s+(\d.*)$/.exec(text) ?? [text, "", text];
  const match = RANGE.exec(range);
  const chromosome = name ? findChromosome(name, chromosomes) : match && currentChromosome;
  if (!chromosome) throw new RangeError(`This page has no chromosome “${name || text}”. Choose one from the list.`);
  if (!match) throw new RangeError(`“${range}” is not a range. Write it as ${chromosome.name}:10Mb-12Mb.`);

  const [start, end] = parseRange(match);
  if (end < start) throw new RangeError("That range ends before it starts.");
  if (start >= chromosome.end || end < chromosome.start) {
    const covered = formatLocus({ chromosome, start: chromosome.start, end: chromosome.end });
    throw new RangeError(`That lies outside ${covered}, which is what this page covers.`);
  }
  return { chromosome, start, end };
}
