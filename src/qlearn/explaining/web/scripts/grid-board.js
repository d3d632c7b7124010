// A grid's values: four triangles in each cell, and the greedy route.
import { fill, html, svg } from "./dom.js";
import { preferredActions } from "./rows.js";
import { makeValuesSelectable, tintOf, valueClasses, valueName } from "./value-cells.js";
import { figure, say } from "./words.js";

// Wider than tall, because three things stand side by side in a cell.
const CELL = { width: 124, height: 94 };
const SMALLEST_CELL_PIXELS = 40,
  ROOMY_CELL_PIXELS = 74,
  LARGEST_CELL_PIXELS = 150;
const WIND_HEIGHT = 40;
const BROKEN_MARKS = ["used", "picked"];

function centreOf([row, column]) {
  return [(column + 0.5) * CELL.width, (row + 0.5) * CELL.height];
}

/** The triangle on one side of a cell. An exit's one action, with no direction, fills the cell. */
function wedge(place, direction) {
  const [x, y] = centreOf(place);
  const [down, right] = direction ?? [0.6, 0];
  const corners = direction
    ? [
        [0, 0],
        [right - down, down - right],
        [right + down, down + right],
      ]
    : [
        [-1, -1],
        [1, -1],
        [1, 1],
        [-1, 1],
      ];
  const middle = direction ? [right * 0.64, down * 0.64] : [0, 0];
  const shrunk = (share) =>
    corners
      .map((corner) => {
        const [dx, dy] = corner.map((reach, axis) => middle[axis] + share * (reach - middle[axis]));
        return `${x + (dx * CELL.width) / 2},${y + (dy * CELL.height) / 2}`;
      })
      .join(" ");
  // Broken outlines lie inside, where two neighbours' dashes cannot merge into a solid line.
  return {
    points: shrunk(1),
    inner: shrunk(0.88),
    x: x + right * 36,
    y: y + down * 32,
    style: `--right: ${right}; --down: ${down}`,
  };
}

/** Under each windy column: which way it pushes, and by how many cells. */
function windMarks(wind, y) {
  return wind.map(
    (push, column) =>
      push !== 0 &&
      svg("text", { class: "wind", x: centreOf([0, column])[0], y }, `${push > 0 ? "⇑" : "⇓"} ${Math.abs(push)}`),
  );
}

export class GridBoard {
  constructor(track, onSelect) {
    const { cells, wind } = track.problem.grid;
    Object.assign(this, { track, grid: track.problem.grid, scale: track.scale, values: [], names: new Map() });
    const [ground, numbers, names] = (this.layers = [svg("g"), svg("g"), svg("g")]);
    cells.forEach((row, y) => row.forEach((cell, x) => this.addCell(cell, [y, x])));
    this.route = svg("g", { class: "route" });
    this.outlines = svg("g", { class: "outlines" });
    const columns = cells[0].length,
      width = columns * CELL.width,
      floor = cells.length * CELL.height,
      height = floor + (wind.some(Boolean) ? WIND_HEIGHT : 0);
    const picture = svg(
      "svg",
      {
        viewBox: `-3 -3 ${width + 6} ${height + 6}`,
        style: `min-width: ${columns * SMALLEST_CELL_PIXELS}px; max-width: min(${columns * LARGEST_CELL_PIXELS}px, ${(width / height) * 60}vh)`,
      },
      ground,
      this.route,
      this.outlines,
      numbers,
      names,
      windMarks(wind, floor + WIND_HEIGHT / 2),
    );
    this.element = html("div", { class: "board grid", role: "group", "aria-label": say("board.help") }, picture);
    makeValuesSelectable(this.element, onSelect);
    // A small cell has room only for its best and its marked numbers.
    const adapt = ([{ contentRect }]) =>
      picture.classList.toggle("compact", contentRect.width < columns * ROOMY_CELL_PIXELS);
    new ResizeObserver(adapt).observe(picture);
  }

  addCell({ kind, state, symbol }, place) {
    const [ground, numbers, names] = this.layers,
      [x, y] = centreOf(place);
    const square = (name) => svg("rect", { class: name, x: x - CELL.width / 2, y: y - CELL.height / 2, ...CELL });
    ground.append(square(`cell ${kind}`));
    if (state === undefined) {
      const text = kind === "wall" || !"CGH".includes(symbol) ? symbol : say(`cell.${kind}`);
      ground.append(svg("text", { class: `kind ${kind}`, x, y }, text));
      return;
    }
    for (const action of kind === "exit" ? [this.grid.directions.length] : this.grid.directions.keys()) {
      const { points, inner, ...where } = wedge(place, this.grid.directions[action]);
      const shape = svg("polygon", {
        points,
        role: "button",
        tabindex: -1,
        "data-state": state,
        "data-action": action,
      });
      const text = svg("text", where);
      ground.append(shape);
      numbers.append(text);
      this.values.push({ state, action, points, inner, shape, text });
    }
    ground.append(square("border"));
    const name = this.track.states[state].replace(/[() ]/g, "");
    const width = 9 + 6.5 * name.length;
    const tag = svg(
      "g",
      {},
      svg("rect", { x: x - width / 2, y: y - 9, width, height: 18, rx: 9 }),
      svg("text", { x, y }, name),
    );
    this.names.set(state, tag);
    names.append(tag);
    const corner = kind === "start" ? say("cell.start") : symbol;
    if (corner) names.append(svg("text", { class: "corner", x: x - 41, y: y - 39 }, corner));
  }

  draw(sheet) {
    const outlines = [];
    let row, preferred, rowState;
    for (const item of this.values) {
      const { state, action, points, inner, shape, text } = item;
      if (state !== rowState)
        [row, preferred, rowState] = [sheet.row(state), preferredActions(sheet.row(state)), state];
      const value = row[action],
        marks = sheet.marks.get(this.track.pair(state, action));
      const classes = valueClasses(value, preferred.includes(action), marks);
      for (const mark of marks?.trim().split(" ") ?? [])
        outlines.push(
          svg("polygon", { points: BROKEN_MARKS.includes(mark) ? inner : points, class: `outline-${mark}` }),
        );
      const look = `${value} ${classes} ${preferred[0]}`;
      if (item.look === look) continue;
      item.look = look;
      shape.setAttribute("class", classes);
      shape.setAttribute("aria-label", valueName(this.track, state, action, value));
      shape.setAttribute("data-value", value);
      shape.style.setProperty("--tint", tintOf(value, this.scale));
      text.textContent = figure(value, "brief");
      const traits = {
        number: true,
        best: preferred.includes(action),
        first: preferred[0] === action,
        marked: marks,
        long: text.textContent.length > 5,
      };
      text.setAttribute(
        "class",
        Object.keys(traits)
          .filter((trait) => traits[trait])
          .join(" "),
      );
    }
    fill(this.outlines, outlines);
    for (const [state, tag] of this.names) {
      tag.setAttribute("class", `name${state === sheet.here ? " here" : sheet.ahead.includes(state) ? " ahead" : ""}`);
    }
    this.drawRoute(sheet);
    this.keepInView(this.names.get(sheet.here));
  }

  keepInView(tag) {
    const { element } = this;
    if (!tag || element.scrollWidth <= element.clientWidth) return;
    const offset = tag.getBoundingClientRect().x - element.getBoundingClientRect().x;
    if (Math.abs(offset / element.clientWidth - 0.5) > 0.3) element.scrollLeft += offset - element.clientWidth / 2;
  }

  /** From the start, by the best action and its likeliest outcome, until it ends or repeats. */
  drawRoute(sheet) {
    const { places, leads } = this.grid;
    const states = [this.track.problem.start];
    while (this.names.has(states.at(-1))) {
      const next = leads[states.at(-1)][preferredActions(sheet.actingRow(states.at(-1)))[0]];
      if (next == null || states.includes(next)) break;
      states.push(next);
    }
    const points = states.map((state) => centreOf(places[state]));
    const heads = points.slice(1).map(([x, y], leg) => {
      const [fromX, fromY] = points[leg],
        angle = (Math.atan2(y - fromY, x - fromX) * 180) / Math.PI;
      return svg("path", {
        d: "M-4-10L5 0L-4 10z",
        transform: `translate(${(x + fromX) / 2} ${(y + fromY) / 2}) rotate(${angle})`,
      });
    });
    this.route.dataset.states = states.map((state) => this.track.states[state]).join(" ");
    fill(this.route, svg("polyline", { points: points.join(" ") }), heads);
  }
}
