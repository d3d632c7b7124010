// The page: its language, its theme, and the record that it shows.
import { fill, html, menu } from "./dom.js";
import { Editor } from "./editor.js";
import { unpack } from "./unpack.js";
import { Viewer } from "./viewer.js";
import { figure, label, say, speak } from "./words.js";

const THEMES = ["auto", "light", "dark"];

class App {
  constructor({ texts, language, editor }, record) {
    const readers = navigator.languages.map((tag) => tag.split("-")[0]).find((code) => code in texts);
    Object.assign(this, { texts, record, stage: html("div", { class: "stage" }), title: html("div") });
    this.editor = editor && new Editor(editor, (fresh) => this.show(fresh));
    this.build(language ?? readers ?? "en");
    this.followLink();
    addEventListener("hashchange", () => this.followLink());
    addEventListener("keydown", (event) => this.viewer.controls.press(event));
  }

  /** `#12` leads to episode 12, `#12.3` to its third step, and `#12.3.1` to the first replay after that. */
  followLink() {
    const [episode, step, replay] = location.hash.slice(1).split(".").map(Number);
    if (step) this.viewer.timeline.goTo([episode, step, replay || 0]);
    else if (episode) this.viewer.timeline.goToEpisode(episode);
  }

  build(language) {
    speak(language, this.texts);
    const { dataset } = document.documentElement;
    const changeLanguage = ({ target }) => {
      this.build(target.value);
      document.querySelector(".language").focus();
    };
    const languages = Object.entries(this.texts).map(([code, texts]) => [code, texts["page.languageName"]]);
    const preferences = html(
      "div",
      { class: "options" },
      menu({ class: "language", "aria-label": say("page.language"), onchange: changeLanguage }, languages, language),
      menu(
        { "aria-label": say("page.theme"), onchange: ({ target }) => (dataset.theme = target.value) },
        THEMES.map((theme) => [theme, say(`theme.${theme}`)]),
        dataset.theme,
      ),
    );
    fill(
      document.body,
      html("header", { class: "masthead" }, this.title, preferences),
      html("div", { class: "desk" }, this.editor?.build(), this.stage),
    );
    this.show(this.record);
  }

  /** Keeps the reader's place, so that one moment can be compared between settings. */
  show(record) {
    const { problem, seed } = (this.record = record),
      earlier = this.viewer?.timeline;
    const facts = [`γ = ${figure(problem.gamma)}`, seed !== undefined && say("page.seed", { seed })];
    fill(
      this.title,
      html("h1", {}, label(problem.name)),
      html("span", { class: "quiet" }, facts.filter(Boolean).join(" · ")),
    );
    this.viewer?.controls.pause();
    this.viewer = new Viewer(record);
    fill(this.stage, this.viewer.element);
    const atEnd = earlier ? earlier.position === earlier.last : Boolean(this.editor);
    this.viewer.timeline.goTo(atEnd ? [Infinity, 0, 0] : (earlier?.moment ?? [0, 0, 0]));
  }
}

new App(...(await Promise.all(["setup", "record"].map((id) => unpack(document.getElementById(id).textContent)))));
