// The visible range. It fires "change" after every move, and "beforejump" and "jump" around a move to a new locus.

const MIN_VISIBLE_BINS = 20;
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export class View extends EventTarget {
  constructor(chromosome) {
    super();
    this.#setRange(chromosome, ...chromosome.defaultSpan);
  }

  get span() {
    return this.end - this.start;
  }

  get canZoomIn() {
    return this.span > this.#clampSpan(0);
  }

  get canZoomOut() {
    return this.span < this.#clampSpan(Infinity);
  }

  #clampSpan(span) {
    const { start, end, resolution } = this.chromosome;
    return Math.min(Math.max(Math.round(span), MIN_VISIBLE_BINS * resolution), end - start);
  }

  #setRange(chromosome, start, end) {
    this.chromosome = chromosome;
    const span = this.#clampSpan(end - start);
    this.start = clamp(Math.round((start + end - span) / 2), chromosome.start, chromosome.end - span);
    this.end = this.start + span;
    this.dispatchEvent(new Event("change"));
  }

  // A single position is shown with its flanks.
  show({ chromosome, start, end }) {
    const margin = end > start ? 0 : (chromosome.defaultSpan[1] - chromosome.defaultSpan[0]) / 4;
    this.#setRange(chromosome, start - margin, end + margin);
  }

  jump(locus) {
    this.dispatchEvent(new Event("beforejump"));
    this.show(locus);
    this.dispatchEvent(new Event("jump"));
  }

  pan(offsetBp) {
    this.#setRange(this.chromosome, this.start + offsetBp, this.end + offsetBp);
  }

  // The position at the fraction `anchor` of the width stays where it is.
  zoom(factor, anchor = 0.5) {
    const span = this.#clampSpan(this.span * factor);
    const start = this.start + anchor * (this.span - span);
    this.#setRange(this.chromosome, start, start + span);
  }
}
