// The menu, the locus field, the buttons and the slider. They display the view, and hold no state of their own.

import { createLink } from "hiclear/address";
import { getElement } from "hiclear/elements";
import { PAN_FRACTIONS } from "hiclear/gestures";
import { formatLocus, formatPlainLocus, parseLocus } from "hiclear/locus";

export const showMessage = (text) => (getElement("message").textContent = text);

function formatPlotCommand(command, view) {
  const locus = formatPlainLocus(view);
  const quoted = /^[\w.:-]+$/.test(locus) ? locus : `'${locus.replaceAll("'", `'\\''`)}'`;
  return `${command} --region ${quoted} -o ${locus.replace(/[^\w.-]+/g, "_")}.png`;
}

async function copyToClipboard(text, description) {
  try {
    await navigator.clipboard.writeText(text);
    showMessage(`Copied the ${description}.`);
  } catch {
    showMessage(`This browser does not let the page copy. The ${description} is: ${text}`);
  }
}

export function connectControls(view, { chromosomes, command }) {
  const menu = getElement("chromosome");
  const locusField = getElement("locus");
  const slider = getElement("position");
  const getSliderStep = () => PAN_FRACTIONS.ArrowRight * view.span;

  function updateControls() {
    const { chromosome } = view;
    menu.selectedIndex = chromosomes.indexOf(chromosome);
    locusField.value = formatLocus(view);
    locusField.removeAttribute("aria-invalid");
    slider.max = Math.ceil((chromosome.end - chromosome.start - view.span) / getSliderStep());
    slider.value = Math.round((view.start - chromosome.start) / getSliderStep());
    slider.setAttribute("aria-valuetext", locusField.value);
    getElement("zoom-in").classList.toggle("inactive", !view.canZoomIn);
    getElement("zoom-out").classList.toggle("inactive", !view.canZoomOut);
    getElement("command").textContent = formatPlotCommand(command, view);
    showMessage("");
  }

  menu.onchange = () => {
    const chromosome = chromosomes[menu.selectedIndex];
    const [start, end] = chromosome.defaultSpan;
    view.jump({ chromosome, start, end });
  };
  getElement("search").onsubmit = (event) => {
    event.preventDefault();
    try {
      view.jump(parseLocus(locusField.value, chromosomes, view.chromosome));
    } catch (error) {
      locusField.setAttribute("aria-invalid", true);
      showMessage(error.message);
    }
  };
  slider.oninput = () => view.pan(view.chromosome.start + slider.value * getSliderStep() - view.start);
  slider.onkeydown = (event) => {
    if (!(event.key in PAN_FRACTIONS) || event.altKey) return;
    event.preventDefault();
    view.pan(PAN_FRACTIONS[event.key] * view.span);
  };
  getElement("zoom-in").onclick = () => view.zoom(0.5);
  getElement("zoom-out").onclick = () => view.zoom(2);
  getElement("copy-link").onclick = () => copyToClipboard(createLink(view), "link to this locus");
  getElement("copy-command").onclick = () => copyToClipboard(formatPlotCommand(command, view), "plot command");
  view.addEventListener("change", updateControls);
  updateControls();
}
