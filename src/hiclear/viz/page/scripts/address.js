// Keeps the current locus in the URL's fragment, so that links, Back and Reload all restore it.

import { formatPlainLocus, parseLocus } from "hiclear/locus";

const DEBOUNCE_MS = 150; // browsers limit how often the URL may change

export function createLink(view) {
  const url = new URL(location.href);
  url.hash = encodeURI(formatPlainLocus(view));
  return url.href;
}

export function syncAddress(view, chromosomes, showError) {
  const initialLocus = { chromosome: view.chromosome, start: view.start, end: view.end };
  let timer;

  function readAddress() {
    try {
      view.show(location.hash ? parseLocus(decodeURIComponent(location.hash.slice(1)), chromosomes) : initialLocus);
    } catch (error) {
      showError(`The locus in the link cannot be shown. ${error.message}`);
    }
    clearTimeout(timer);
  }

  function writeAddress(historyMethod) {
    clearTimeout(timer);
    if (createLink(view) !== location.href) history[historyMethod](null, "", createLink(view));
  }

  if (location.protocol === "about:") return; // a page in a frame's srcdoc has no URL of its own
  view.addEventListener("change", () => {
    clearTimeout(timer);
    timer = setTimeout(writeAddress, DEBOUNCE_MS, "replaceState");
  });
  view.addEventListener("beforejump", () => writeAddress("replaceState"));
  view.addEventListener("jump", () => writeAddress("pushState"));
  addEventListener("beforeunload", () => writeAddress("replaceState"));
  addEventListener("hashchange", readAddress);
  readAddress();
}
