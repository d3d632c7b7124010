// Building elements. Strings only ever become text nodes or attribute values, never markup.

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

/** Replace an element's children. Lists are flattened; false and null are left out. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((x) => x !== false && x != null));
  return element;
}

export function html(tag, attributes = {}, ...children) {
  return build(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** `choices` is a list of [value, text]. */
export function menu(attributes, choices, chosen) {
  const options = choices.map(([value, text]) => html("option", { value, selected: value === chosen }, text));
  return html("select", attributes, options);
}

export function range(count) {
  return Array.from({ length: count }, (_, index) => index);
}

export function clamp(value, low, high) {
  return Math.min(Math.max(value, low), high);
}

export function shorten(label, length) {
  const characters = [...label];
  return characters.length > length ? `${characters.slice(0, length - 1).join("")}…` : label;
}
