// The buttons, the scrubber and the keys that move the timeline.
import { html, menu, svg } from "./dom.js";
import { momentName } from "./panel.js";
import { count, say } from "./words.js";

const SPEEDS = [1, 4, 20, 200];
const ICONS = {
  previous: "M3 3h2v10H3zM13 3v10L6 8z",
  following: "M11 3h2v10h-2zM3 3v10l7-5z",
  play: "M4 2v12l10-6z",
  pause: "M3 3h4v10H3zM9 3h4v10H9z",
};

function iconButton(name, text, onclick) {
  const icon = svg("svg", { viewBox: "0 0 16 16", "aria-hidden": "true" }, svg("path", { d: ICONS[name] }));
  return html("button", { class: "icon", "aria-label": text, title: text, onclick }, icon);
}

function toggle(text, onchange) {
  return html(
    "label",
    {},
    html("input", { type: "checkbox", onchange: ({ target }) => onchange(target.checked) }),
    text,
  );
}

export class Controls {
  /** `onExact` is null where no exact values are known. */
  constructor(timeline, onExact) {
    const unit = timeline.moment[1] === 0 ? "sweep" : "episode",
      last = timeline.moments.at(-1)[0];
    Object.assign(this, { timeline, frame: null });
    this.play = iconButton("play", say("controls.play"), () => this.togglePlay());
    this.speed = menu(
      { "aria-label": say("controls.speed") },
      SPEEDS.map((speed) => [speed, say("controls.rate", { speed })]),
      SPEEDS[1],
    );
    this.scrubber = html("input", {
      type: "range",
      min: 0,
      max: timeline.last,
      "aria-label": say("controls.scrubber"),
      oninput: () => timeline.moveTo(this.scrubber.valueAsNumber),
    });
    this.episode = html("input", {
      type: "number",
      min: 1,
      max: last,
      onchange: () => timeline.goToEpisode(Math.round(this.episode.valueAsNumber) || 1),
    });
    this.moment = html("output", { class: "moment" });
    this.element = html(
      "nav",
      { class: "controls", "aria-label": say("controls.title") },
      html(
        "div",
        { class: "buttons" },
        unit === "episode" && iconButton("previous", say("controls.previous"), () => timeline.previousEpisode()),
        html("button", { onclick: () => this.step(-1) }, say("controls.back")),
        html("button", { class: "primary", onclick: () => this.step(1) }, say("controls.next")),
        unit === "episode" && iconButton("following", say("controls.following"), () => timeline.nextEpisode()),
        this.play,
      ),
      this.scrubber,
      this.moment,
    );
    this.options = html(
      "div",
      { class: "options" },
      html("label", {}, say(`controls.${unit}`), this.episode, html("span", { class: "quiet" }, `/ ${count(last)}`)),
      this.speed,
      onExact && toggle(say("controls.exact"), onExact),
      timeline.hasReplays && toggle(say("controls.skip"), (checked) => (timeline.skipsReplays = checked)),
    );
  }

  draw() {
    const { position, moment } = this.timeline;
    this.scrubber.value = position;
    this.episode.value = moment[0];
    this.moment.textContent = momentName(moment);
    this.scrubber.setAttribute("aria-valuetext", this.moment.textContent);
  }

  step(steps) {
    this.pause();
    this.timeline.step(steps);
  }

  showPlaying(playing) {
    const name = playing ? "pause" : "play";
    this.play.querySelector("path").setAttribute("d", ICONS[name]);
    for (const attribute of ["aria-label", "title"]) this.play.setAttribute(attribute, say(`controls.${name}`));
    this.moment.setAttribute("aria-live", playing ? "off" : "polite");
  }

  pause() {
    cancelAnimationFrame(this.frame);
    this.frame = null;
    this.showPlaying(false);
  }

  togglePlay() {
    const { timeline } = this;
    if (this.frame !== null) return this.pause();
    if (timeline.position === timeline.last) timeline.moveTo(0);
    let due = 1,
      before = null;
    const advance = (now) => {
      // A hidden tab gets no frames, and should not leap ahead when it is shown again.
      due += (Math.min(now - (before ?? now), 250) / 1000) * Number(this.speed.value);
      before = now;
      if (due >= 1) timeline.step(Math.floor(due));
      due %= 1;
      if (timeline.position === timeline.last) this.pause();
      else this.frame = requestAnimationFrame(advance);
    };
    this.frame = requestAnimationFrame(advance);
    this.showPlaying(true);
  }

  /** Keys are left to any field that has its own use for them. */
  press(event) {
    const { timeline } = this,
      { key, shiftKey, target } = event;
    if (event.altKey || event.ctrlKey || event.metaKey || event.defaultPrevented) return;
    if (target.closest(".editor, select, input:not([type=range], [type=checkbox])")) return;
    if (key === " " && target.closest("button, summary, [type=checkbox]")) return;
    const action = {
      ArrowRight: () => (shiftKey ? timeline.nextEpisode() : this.step(1)),
      ArrowLeft: () => (shiftKey ? timeline.previousEpisode() : this.step(-1)),
      Home: () => timeline.moveTo(0),
      End: () => timeline.moveTo(timeline.last),
      " ": () => this.togglePlay(),
    }[key];
    if (!action) return;
    event.preventDefault();
    action();
  }
}
