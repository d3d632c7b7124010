// One agent's column: its boards, its update and the history of a chosen value.
import { lineSample } from "./curves.js";
import { fill, html } from "./dom.js";
import { symbolQ } from "./equations.js";
import { estimateBars } from "./estimates.js";
import { GridBoard } from "./grid-board.js";
import { History } from "./history.js";
import { sheetsOf } from "./sheets.js";
import { stepCard } from "./step-card.js";
import { sweepCard } from "./sweep-card.js";
import { TableBoard } from "./table-board.js";
import { compareMoments } from "./timeline.js";
import { count, say } from "./words.js";

export function momentName([episode, step, replay]) {
  const key = step === 0 ? "moment.sweep" : replay === 0 ? "moment.step" : "moment.replay";
  return say(key, { episode: count(episode), step: count(step), replay: count(replay) });
}

export class Panel {
  constructor(track, name, place, timeline) {
    Object.assign(this, { track, timeline, figures: [], chosen: null });
    this.status = html("span", { class: "status" });
    this.boards = html("div", { class: "boards" });
    this.extras = html("div", { class: "extras" });
    this.card = html("div", { class: "update" });
    this.history = new History(track, timeline, () => {
      this.chosen = null;
      this.draw(this.showExact);
      this.boards.querySelector(".board")?.focus({ preventScroll: true });
    });
    this.element = html("section", { class: "panel card", "aria-label": name },
      html("header", {}, html("h2", {}, lineSample(place), name), html("code", {}, track.settings), this.status),
      html("div", { class: "panel-body" }, html("div", { class: "picture" }, this.boards, this.extras), this.card, this.history.element));
  }

  choose(side, state, action) {
    const { track } = this;
    this.chosen = { state, action };
    this.history.open(track.cell(side, state, action), symbolQ(track, side, state, action), track.exact && track.exactRow(state)[action]);
    this.draw(this.showExact);
    (track.outcomes ? this.card : this.history.element).scrollIntoView({ block: "nearest" });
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
    this.element.classList.toggle("paired", sheets.length > 1 && Boolean(this.track.problem.grid));
    this.figures.forEach(({ element }, place) => (element.hidden = place >= sheets.length));
  }

  draw(showExact) {
    const { track, timeline } = this;
    this.showExact = showExact;
    track.seek(timeline.moment);
    const focus = this.chosen ?? track.update, waiting = compareMoments(track.update.at, timeline.moment) !== 0;
    this.status.textContent = waiting ? say("panel.waiting", { moment: momentName(track.update.at) }) : "";
    this.drawBoards(sheetsOf(track, focus, showExact));
    const hadFocus = this.element.contains(document.activeElement) && document.activeElement;
    fill(this.extras, !track.problem.grid && !track.outcomes && estimateBars(track));
    fill(this.card, track.outcomes ? sweepCard(track, focus) : stepCard(track, timeline));
    this.history.draw();
    if (hadFocus && !hadFocus.isConnected) (this.card.querySelector("[aria-current]") ?? this.history.element.querySelector("button"))?.focus({ preventScroll: true });
  }
}
