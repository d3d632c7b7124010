// A record on the screen: the controls, a panel for each agent, and the curves.
import { Controls } from "./controls.js";
import { Curves } from "./curves.js";
import { html } from "./dom.js";
import { Panel } from "./panel.js";
import { Timeline } from "./timeline.js";
import { Track } from "./track.js";
import { count, say } from "./words.js";

function distinctNames(tracks) {
  const names = tracks.map((track) => track.name);
  return names.map((name, place) =>
    names.indexOf(name) === names.lastIndexOf(name) ? name : `${name} (${place + 1})`,
  );
}

function markKeys(tracks) {
  const { grid } = tracks[0].problem;
  const marks = [
    "updated",
    "used",
    tracks.some((track) => track.sides === 2 && track.method !== "sarsa") && "picked",
    tracks.some((track) => track.sharing || (!track.weights && track.updates.some((update) => update.traced))) &&
      "traced",
    grid ? "route" : tracks.some((track) => track.hasAllValues) && "greedy",
    grid?.wind.some(Boolean) && "wind",
  ];
  return html(
    "ul",
    { class: "legend" },
    marks
      .filter(Boolean)
      .map((mark) => html("li", {}, html("span", { class: `swatch swatch-${mark}` }), say(`legend.${mark}`))),
  );
}

function thinningNote({ thinned, tracks }) {
  if (!thinned) return null;
  const facts = { kept: count(thinned.kept), all: count(thinned.of), longest: count(thinned.longest ?? 0) };
  const sentences = tracks[0].outcomes
    ? ["sweeps"]
    : [thinned.kept < thinned.of && "episodes", thinned.longest && "middles", "whole"];
  return html(
    "p",
    { class: "notice thinned" },
    sentences
      .filter(Boolean)
      .map((key) => say(`thinned.${key}`, facts))
      .join(" "),
  );
}

export class Viewer {
  constructor(record) {
    const tracks = record.tracks.map((recorded) => new Track(recorded, record.problem)),
      names = distinctNames(tracks);
    const onExact = (checked) => {
      this.showExact = checked;
      this.draw();
    };
    this.timeline = new Timeline(tracks, () => this.draw());
    this.controls = new Controls(
      this.timeline,
      tracks.some((track) => track.exact && track.hasAllValues) ? onExact : null,
    );
    this.panels = tracks.map((track, place) => new Panel(track, names[place], place, this.timeline));
    this.curves = new Curves(tracks, names, this.timeline);
    this.element = html(
      "main",
      {},
      this.controls.element,
      html("div", { class: "toolbar" }, this.controls.options, markKeys(tracks)),
      thinningNote(record),
      record.ranOutAt && html("p", { class: "notice" }, say("page.ranOut", { steps: count(record.ranOutAt) })),
      html(
        "div",
        { class: "panels" },
        this.panels.map((panel) => panel.element),
      ),
      this.curves.element,
      html("p", { class: "quiet help" }, say("page.keys")),
    );
  }

  draw() {
    this.controls.draw();
    for (const panel of this.panels) panel.draw(this.showExact);
    this.curves.moveCursor(Math.max(...this.panels.map(({ track }) => track.progress(track.update))));
  }
}
