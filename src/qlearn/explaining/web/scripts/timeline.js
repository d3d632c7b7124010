// One clock for all agents. A moment is [episode, step, replay]; an agent with no update at that
// moment stays at its latest one.
import { clamp } from "./dom.js";

export function compareMoments(one, other) {
  return one[0] - other[0] || one[1] - other[1] || one[2] - other[2];
}

/** The place of the last item at or before a moment, or 0. */
export function latestAt(items, moment, momentOf = (item) => item) {
  let low = 0,
    high = items.length - 1;
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (compareMoments(momentOf(items[middle]), moment) <= 0) low = middle;
    else high = middle - 1;
  }
  return low;
}

export class Timeline {
  constructor(tracks, onMove) {
    const all = tracks.flatMap((track) => track.updates.map((update) => update.at)).sort(compareMoments);
    this.moments = all.filter((moment, place) => place === 0 || compareMoments(moment, all[place - 1]));
    this.hasReplays = this.moments.some((moment) => moment[2] > 0);
    this.skipsReplays = false;
    this.position = 0;
    this.onMove = onMove;
  }

  get last() {
    return this.moments.length - 1;
  }

  get moment() {
    return this.moments[this.position];
  }

  moveTo(position) {
    this.position = clamp(position, 0, this.last);
    this.onMove();
  }

  goTo(moment) {
    this.moveTo(latestAt(this.moments, moment));
  }

  step(steps) {
    let position = this.position + steps;
    while (this.skipsReplays && this.moments[position]?.[2] > 0) position += Math.sign(steps);
    this.moveTo(position);
  }

  /** The first moment of an episode, or of the next one that was kept. */
  goToEpisode(episode) {
    const before = latestAt(this.moments, [episode - 1, Infinity, 0]);
    this.moveTo(this.moments[before][0] >= episode ? before : before + 1);
  }

  nextEpisode() {
    this.goToEpisode(this.moment[0] + 1);
  }

  /** To this episode's beginning, or from there to the one before. */
  previousEpisode() {
    this.goToEpisode(this.moments[Math.max(this.position - 1, 0)][0]);
  }
}
