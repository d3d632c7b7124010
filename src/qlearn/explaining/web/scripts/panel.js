// One agent's column: its boards, its update and the history of a chosen value.
import { lineSample } from "./curves.js";
import { fill, html } from "./dom.js";
import { symbolQ } from "./equations.js";
import { choiceBars, estimateBars } from "./estimates.js";
import { GridBoard } from "./grid-board.js";
import { History } from "./history.js";
import { meetingMoves } from "./meeting-moves.js";
import { statePictures } from "./pictures.js";
import { sheetsOf } from "./sheets.js";
import { stepCard } from "./step-card.js";
import { sweepCard } from "./sweep-card.js";
import { TableBoard } from "./table-board.js";
import { compareMoments } from "./timeline.js";
import { weightTable } from "./weight-table.js";
import { count, say } from "./words.js";

/** A wider grid takes the whole width of a panel. */
const MOST_COLUMNS_IN_HALF = 8;

export function momentName([episode, step, replay]) {
  const key = step === 0 ? "moment.sweep" : replay === 0 ? "moment.step" : "moment.replay";
  return say(key, { episode: count(episode), step: count(step), replay: count(replay) });
}

export class Panel {
  constructor(track, name, place, timeline) {
    Object.assign(this, { track, timeline, figures: [], chosen: null });
    this.status = html("span", { class: "status" });
    this.boards = html("div", { class: "boards" });
    this.pictures = html("div", { class: "pictures" });
    this.extras = html("div", { class: "extras" });
    this.card = html("div", { class: "update", tabindex: -1 });
    this.history = new History(track, timeline, () => {
      this.chosen = null;
      this.draw(this.showExact);
      this.boards.querySelector(".board")?.focus({ preventScroll: true });
    });
    this.element = html(
      "section",
      { class: "panel card", "aria-label": name },
      html("header", {}, html("h2", {}, lineSample(place), name), html("code", {}, track.settings), this.status),
      html(
        "div",
        { class: "panel-body" },
        html("div", { class: "picture" }, this.pictures, this.boards),
        this.card,
        this.extras,
        this.history.element,
      ),
    );
  }

  choose(side, state, action) {
    const { track } = this;
    this.chosen = { state, action };
    this.showHistory({
      name: symbolQ(track, side, state, action),
      sum: track.sum(side, state, action),
      exact: track.exact && track.exactRow(state)[action],
      isOwn: (update) => update.state === state && update.action === action,
    });
  }

  showHistory(subject) {
    this.history.open(subject);
    this.draw(this.showExact);
    (this.track.outcomes ? this.card : this.history.element).scrollIntoView({ block: "nearest" });
  }

  /** The views that only some stores have. */
  extraViews() {
    const { track } = this;
    if (track.outcomes) return [];
    return [
      track.sharing && meetingMoves(track),
      !track.hasAllValues && choiceBars(track),
      track.weights && weightTable(track, (subject) => this.showHistory(subject)),
      !track.weights && !track.sharing && !track.problem.grid && estimateBars(track),
    ];
  }

  newFigure() {
    const Board = this.track.problem.grid ? GridBoard : TableBoard;
    const made = { caption: html("figcaption") };
    made.board = new Board(this.track, (state, action) => this.choose(made.side, state, action));
    made.element = this.boards.appendChild(html("figure", {}, made.caption, made.board.element));
    return made;
  }

  drawBoards(sheets) {
    sheets.forEach((sheet, place) => {
      const shown = (this.figures[place] ??= this.newFigure());
      shown.side = sheet.side;
      fill(shown.caption, sheet.caption);
      shown.board.draw(sheet);
    });
    const columns = this.track.problem.grid?.cells[0].length ?? 0,
      wide = columns > MOST_COLUMNS_IN_HALF;
    this.element.classList.toggle("paired", !wide && columns > 0 && sheets.length > 1);
    this.element.classList.toggle("banner", wide || (columns > 0 && sheets.length > 1));
    this.figures.forEach(({ element }, place) => (element.hidden = place >= sheets.length));
  }

  draw(showExact) {
    const { track, timeline } = this;
    this.showExact = showExact;
    track.seek(timeline.moment);
    const focus = this.chosen ?? track.update,
      waiting = compareMoments(track.update.at, timeline.moment) !== 0;
    this.status.textContent = waiting ? say("panel.waiting", { moment: momentName(track.update.at) }) : "";
    if (track.hasAllValues) this.drawBoards(sheetsOf(track, focus, showExact));
    const focused = this.element.contains(document.activeElement) && document.activeElement;
    fill(this.pictures, statePictures(track));
    fill(this.extras, this.extraViews());
    fill(this.card, track.outcomes ? sweepCard(track, focus) : stepCard(track, timeline));
    this.history.draw();
    // A button that was just replaced hands the focus on, so that Tab does not start over.
    if (focused && !focused.isConnected)
      (this.history.element.hidden ? this.card : this.history.element).focus({ preventScroll: true });
  }
}
