// The rows of a listing (boundaries, domains, changes or communities), which both the tables and the marks show.

import { formatCount, formatLength } from "hiclear/locus";

const FORMATTERS = {
  text: String,
  group: String,
  count: formatCount,
  length: formatLength,
  number: (value) => value.toFixed(2),
  probability: (value) => (value >= 0.001 ? value.toPrecision(2) : value > 0 ? value.toExponential(0) : "< 1e-30"),
};

export const formatCell = (column, { index }) =>
  column.values[index] === null ? "–" : FORMATTERS[column.type](column.values[index]);

export function createRows(listing, chromosomes) {
  const { loci, groups } = listing;
  return listing.columns[0].values.map((_, index) => ({
    listing,
    index,
    ...(loci && {
      chromosome: chromosomes[loci.chromosome[index]],
      start: loci.start[index],
      end: loci.end[index],
      weight: loci.weight[index],
      group: groups[loci.group[index]],
    }),
  }));
}
