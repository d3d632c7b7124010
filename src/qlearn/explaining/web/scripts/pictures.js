// The state and the next one, where the problem draws them as text.
import { html, svg } from "./dom.js";
import { say } from "./words.js";

const MAZE_SHAPES = {
  "%": ["wall", "M-5-5h10v10h-10z"],
  ".": ["food", "M-1.1 0a1.1 1.1 0 1 0 0-.01"],
  o: ["food", "M-2.8 0a2.8 2.8 0 1 0 0-.01"],
  P: ["pacman", "M0 0l3.9-2.6a4.7 4.7 0 1 0 0 5.2z"],
  G: ["ghost", "M-4 4.5v-4.5a4 4 0 0 1 8 0v4.5l-2-1.6-2 1.6-2-1.6z"],
  g: ["scared", "M-4 4.5v-4.5a4 4 0 0 1 8 0v4.5l-2-1.6-2 1.6-2-1.6z"],
};

/** Pacman's text has a space between every two cells. */
function mazePicture(text, description) {
  const rows = text.split("\n").map((line) => [...line].filter((_, place) => place % 2 === 0));
  const shapes = rows.map((symbols, y) =>
    symbols.map((symbol, x) => {
      const [name, d] = MAZE_SHAPES[symbol] ?? [];
      return d && svg("path", { class: name, d, transform: `translate(${10 * x} ${10 * y})` });
    }),
  );
  return svg(
    "svg",
    {
      class: "maze",
      viewBox: `-5 -5 ${10 * rows[0].length} ${10 * rows.length}`,
      role: "img",
      "aria-label": description,
    },
    shapes,
  );
}

function textPicture(text) {
  return html("pre", { style: `--columns: ${Math.max(...text.split("\n").map((line) => line.length))}` }, text);
}

export function statePictures(track) {
  const { state, next } = track.update;
  if (track.pictures?.[state] === undefined) return null;
  return [
    ["here", state],
    ["next", next],
  ].map(([key, which]) => {
    const text = track.pictures[which],
      caption = say(`pictures.${key}`);
    const picture =
      text === undefined ? say("backup.end") : track.problem.isMaze ? mazePicture(text, caption) : textPicture(text);
    return html("figure", {}, html("h3", {}, caption), picture);
  });
}
