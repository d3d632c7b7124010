// A line chart over episodes, with a cursor. It is drawn at its real size, so its text stays legible.
import { clamp, fill, html, range, svg } from "./dom.js";
import { count, figure } from "./words.js";

const MARGIN = { left: 48, right: 14, top: 8, bottom: 22 };

function ticks(low, high, most, least = 0) {
  const rough = (high - low) / most,
    power = 10 ** Math.floor(Math.log10(rough));
  const step = Math.max(least, [1, 2, 5, 10].find((factor) => factor * power >= rough) * power);
  const first = Math.ceil(low / step);
  return range(Math.floor(high / step) - first + 1).map((place) => (first + place) * step);
}

export function extent(values) {
  return values.reduce(([low, high], value) => [Math.min(low, value), Math.max(high, value)], [Infinity, -Infinity]);
}

export class Chart {
  /** Each of `lines` has `x`, `y` and a class `name`, and may be `dots`. `span` is the range of y to show. */
  constructor({ lines, span, last, height, description, onPick }) {
    const padding = span[1] - span[0] > 1e-9 * Math.abs(span[0]) ? 0.06 * (span[1] - span[0]) : 1;
    Object.assign(this, {
      lines,
      last,
      height,
      low: span[0] - padding,
      high: span[1] + padding,
      width: 0,
      cursorAt: 0,
    });
    this.picture = svg("svg", { height, role: "img", "aria-label": description });
    this.cursor = svg("line", { class: "cursor", y1: MARGIN.top, y2: height - MARGIN.bottom });
    const pick = ({ clientX }) => {
      const x = clientX - this.picture.getBoundingClientRect().x;
      onPick(clamp(Math.ceil((x - this.x(0)) / (this.x(1) - this.x(0))), 1, last));
    };
    this.element = html("div", { class: "chart", onclick: pick }, this.picture);
    new ResizeObserver(([{ contentRect }]) => this.draw(contentRect.width)).observe(this.element);
  }

  x(value) {
    return MARGIN.left + (value / this.last) * (this.width - MARGIN.left - MARGIN.right);
  }

  y(value) {
    const share = (value - this.low) / (this.high - this.low);
    return this.height - MARGIN.bottom - share * (this.height - MARGIN.top - MARGIN.bottom);
  }

  draw(width) {
    if (width === 0) return;
    this.width = width;
    fill(
      this.picture,
      ticks(this.low, this.high, this.height / 36).map((value) => [
        svg("line", { class: "rule", x1: this.x(0), x2: this.x(this.last), y1: this.y(value), y2: this.y(value) }),
        svg(
          "text",
          { class: "y", x: MARGIN.left - 6, y: this.y(value) },
          figure(value, Math.abs(value) < 1e5 ? "full" : "brief"),
        ),
      ]),
      ticks(0, this.last, width / 90, 1).map((value) =>
        svg("text", { x: this.x(value), y: this.height - 8 }, count(value)),
      ),
      svg(
        "svg",
        { width, height: this.height - MARGIN.bottom },
        this.lines.map((line) => this.path(line)),
      ),
      this.cursor,
    );
    this.moveCursor(this.cursorAt);
  }

  path({ x, y, name, dots }) {
    const points = x.map((at, place) => `${this.x(at)} ${this.y(y[place])}`);
    return (
      points.length > 0 && svg("path", { class: name, d: dots ? `M${points.join("h0M")}h0` : `M${points.join("L")}` })
    );
  }

  moveCursor(value) {
    this.cursorAt = value;
    for (const end of ["x1", "x2"]) this.cursor.setAttribute(end, this.x(value));
  }
}
