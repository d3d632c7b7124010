// The agents' returns, and their distance from the exact values.
import { Chart, extent } from "./chart.js";
import { html, svg } from "./dom.js";
import { exactName } from "./sheets.js";
import { count, say } from "./words.js";

const CHART_PIXELS = 190,
  MEANS_PER_RUN = 10;

export function lineSample(place) {
  return svg(
    "svg",
    { class: "sample", viewBox: "0 0 30 8", "aria-hidden": "true" },
    svg("polyline", { class: `series series-${place}`, points: "0,4 30,4" }),
  );
}

function trailingMeans(values, window) {
  return values.map((_, place) => {
    const recent = values.slice(Math.max(0, place + 1 - window), place + 1);
    return recent.reduce((sum, value) => sum + value) / recent.length;
  });
}

export class Curves {
  constructor(tracks, names, timeline) {
    this.common = {
      last: Math.max(...tracks.map((track) => track.episodes)),
      height: CHART_PIXELS,
      onPick: (episode) => timeline.goToEpisode(episode),
    };
    this.charts = [];
    this.element = html(
      "section",
      { class: "curves" },
      tracks.some((track) => track.returns?.x.length > 1) && this.returns(tracks, names),
      tracks.every((track) => track.distances) && this.distances(tracks, names),
    );
  }

  figure(title, note, keys, lines, span) {
    const chart = new Chart({ ...this.common, lines, span, description: title });
    this.charts.push(chart);
    return html(
      "figure",
      { class: "card" },
      html("figcaption", {}, html("h2", {}, title), html("span", { class: "quiet" }, note)),
      chart.element,
      html(
        "ul",
        { class: "legend" },
        keys.map((key, place) => html("li", {}, lineSample(place), key)),
      ),
    );
  }

  returns(tracks, names) {
    // Where every episode pays the same, it is their lengths that show progress.
    const measure = new Set(tracks.flatMap((track) => track.returns.y)).size > 1 ? "returns" : "lengths";
    const curves = tracks.map((track) => track[measure]);
    const window = Math.ceil(this.common.last / MEANS_PER_RUN);
    const means = curves.map(({ y, block }) => trailingMeans(y, Math.ceil(window / block)));
    const lines = curves.flatMap((curve, place) => [
      { ...curve, dots: true, name: `series faint series-${place}` },
      { x: curve.x, y: means[place], name: `series series-${place}` },
    ]);
    // The first episodes can be so bad that all else would be flat beside them.
    const [low, high] = extent(means.flatMap((mean) => mean.slice(Math.floor(mean.length / 8))));
    const [least, most] = extent(curves.flatMap((curve) => curve.y));
    const reach = (high - low) * 0.75 || Infinity;
    const span = [Math.max(least, low - reach), Math.min(most, high + reach)];
    return this.figure(
      say(`curves.${measure}`),
      window > 1 && say("curves.mean", { count: count(window) }),
      names,
      lines,
      span,
    );
  }

  distances(tracks, names) {
    const lines = tracks.map(({ distances }, place) => ({ ...distances, name: `series series-${place}` }));
    const keys = tracks.map((track, place) =>
      say("curves.from", { agent: names[place], name: exactName(track.exact) }),
    );
    return this.figure(
      say("curves.distance"),
      say("curves.rms"),
      keys,
      lines,
      extent([0, ...lines.flatMap((line) => line.y)]),
    );
  }

  moveCursor(episode) {
    for (const chart of this.charts) chart.moveCursor(episode);
  }
}
