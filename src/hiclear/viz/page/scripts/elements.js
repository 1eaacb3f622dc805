// Creating elements. Text is only ever set as text, so no name from a file can become markup.

function populateNode(node, attributes, children) {
  setAttributes(node, attributes);
  node.append(...children);
  return node;
}

export function setAttributes(node, attributes) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
}

export const createHtml = (tag, attributes = {}, ...children) =>
  populateNode(document.createElement(tag), attributes, children);

export const createSvg = (tag, attributes = {}, ...children) =>
  populateNode(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const getElement = (id) => document.getElementById(id);
