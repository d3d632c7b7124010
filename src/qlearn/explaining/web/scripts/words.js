// Texts and numbers in the reader's language.
import { html } from "./dom.js";

const ROUNDING = 1e-14;

let phrases, formats;

export function speak(language, texts) {
  const format = (options) => new Intl.NumberFormat(language, { signDisplay: "negative", ...options });
  const digits = (count, decimals) =>
    format({
      maximumSignificantDigits: count,
      maximumFractionDigits: decimals,
      roundingPriority: "morePrecision",
      useGrouping: false,
    });
  phrases = texts[language];
  formats = {
    brief: digits(3, 0),
    small: format({ maximumFractionDigits: 3 }),
    full: digits(4, 2),
    fine: digits(6, 2),
    tiny: format({ notation: "scientific", maximumSignificantDigits: 1 }),
    scientific: format({ notation: "scientific", maximumSignificantDigits: 3 }),
    count: format({}),
    percent: format({ style: "percent", maximumSignificantDigits: 3 }),
  };
  document.documentElement.lang = language;
}

/** A text as a list of pieces. The values for its {gaps} may be elements. */
export function phrase(key, values = {}) {
  return phrases[key].split(/\{(\w+)\}/).map((piece, place) => (place % 2 ? values[piece] : piece));
}

export function say(key, values) {
  return phrase(key, values).join("");
}

/** A value is written as 0 only if it is 0, but for the rounding of floats. */
function formatFor(size, style) {
  if (size === 0 || style === "count" || style === "percent") return style;
  if (style === "brief") return size < 1e-3 ? "tiny" : size < 0.1 ? "small" : size < 1e5 ? style : "scientific";
  return size < 1e-4 || size >= 1e9 ? "scientific" : style;
}

export function figure(exact, style = "full") {
  const value = Math.abs(exact) < ROUNDING ? 0 : exact;
  return formats[formatFor(Math.abs(value), style)].format(value).replaceAll("-", "−").replace("E", "e");
}

export function count(value) {
  return figure(value, "count");
}

/** A rounded number that keeps its exact value, and shows it on hover. */
export function number(value, role, style) {
  return html("data", { value, class: role, title: value }, figure(value, style));
}

/** The same, for the right of an operator. */
export function operand(value, role) {
  return value < 0 ? html("span", { class: "operand" }, "(", number(value, role), ")") : number(value, role);
}

/** A state or an action in a sentence. A bare number says which it is. */
export function noun(kind, text) {
  return /^-?[\d.]+$/.test(text) ? phrase(`noun.${kind}`, { name: label(text) }) : label(text);
}

/** A user's label, kept from reordering the text around it. */
export function label(text) {
  return html("bdi", { class: "label" }, text);
}
