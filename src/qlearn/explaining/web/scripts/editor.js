// The live page's settings. Each change asks the server for a new run.
import { fill, html, menu } from "./dom.js";
import { MapEditor } from "./map-editor.js";
import { unpack } from "./unpack.js";
import { say } from "./words.js";

export class Editor {
  constructor({ token, experiment, limits, methods, legend, python }, onRecord) {
    Object.assign(this, { token, experiment, limits, methods, python, onRecord });
    this.map = experiment.grid && new MapEditor(experiment.grid.rows, legend, limits.side, () => this.run());
  }

  /** An empty field that may be empty stands for null. */
  field(owner, name, required = true) {
    const { minimum, exclusiveMinimum, maximum, type } = this.limits[name];
    const input = html("input", {
      type: "number",
      name,
      required,
      value: owner[name],
      min: minimum ?? exclusiveMinimum,
      max: maximum,
      step: type === "integer" ? 1 : "any",
      placeholder: !required && say("editor.default"),
      oninput: () => (owner[name] = input.value === "" ? null : input.valueAsNumber),
    });
    return html("label", {}, say(`editor.${name}`), input);
  }

  agentFields(agent, place) {
    const { agents } = this.experiment;
    const methods = this.methods.map((method) => [method, say(`method.${method}`)]);
    return html(
      "fieldset",
      { class: "agent" },
      html("legend", {}, say("editor.agent", { number: place + 1 })),
      html(
        "div",
        { class: "options" },
        menu(
          {
            name: "method",
            "aria-label": say("editor.method"),
            oninput: ({ target }) => (agent.method = target.value),
          },
          methods,
          agent.method,
        ),
        html(
          "label",
          {},
          html("input", {
            type: "checkbox",
            name: "double",
            checked: agent.double,
            oninput: ({ target }) => (agent.double = target.checked),
          }),
          say("editor.double"),
        ),
        agents.length > 1 &&
          html(
            "button",
            { type: "button", class: "link", onclick: () => this.setAgents(agents.toSpliced(place, 1)) },
            say("editor.remove"),
          ),
      ),
      html(
        "div",
        { class: "fields" },
        ["alpha", "epsilon", "trace", "replay"].map((name) => this.field(agent, name, false)),
      ),
    );
  }

  drawAgents() {
    const { agents } = this.experiment;
    const add = () =>
      this.setAgents([...agents, { ...agents.at(-1), method: this.methods[agents.length % this.methods.length] }]);
    fill(
      this.agents,
      agents.map((agent, place) => this.agentFields(agent, place)),
      agents.length < this.limits.agents && html("button", { type: "button", onclick: add }, say("editor.add")),
    );
  }

  setAgents(agents) {
    this.experiment.agents = agents;
    this.drawAgents();
    this.agents.querySelector(".agent:last-of-type select").focus();
    this.run();
  }

  build() {
    const { experiment } = this;
    this.agents = html("div");
    this.drawAgents();
    this.status = html("p", { class: "status", role: "status" });
    this.code = html("code", {}, this.python);
    this.form = html(
      "form",
      { onchange: ({ target }) => target.name !== "brush" && this.run(), onsubmit: (event) => event.preventDefault() },
      this.map?.build(),
      html(
        "fieldset",
        {},
        html("legend", {}, say("editor.run")),
        html(
          "div",
          { class: "fields" },
          experiment.grid && ["move", "slip"].map((name) => this.field(experiment.grid, name)),
          ["gamma", "episodes", "seed"].map((name) => this.field(experiment, name)),
        ),
      ),
      this.agents,
    );
    return html(
      "aside",
      { class: "editor card" },
      html("h2", {}, say("editor.title")),
      this.form,
      html(
        "header",
        {},
        html("h3", {}, say("editor.python")),
        html("button", { onclick: () => this.copy() }, say("editor.copy")),
      ),
      html("pre", {}, this.code),
      this.status,
    );
  }

  report(text, failed = false) {
    this.status.textContent = text;
    this.status.classList.toggle("failed", failed);
  }

  async copy() {
    try {
      await navigator.clipboard.writeText(this.python);
      this.report(say("editor.copied"));
    } catch {
      getSelection().selectAllChildren(this.code);
      this.report(say("editor.selected"));
    }
  }

  /** One request at a time: changes made meanwhile are sent together when it returns. */
  async run() {
    this.stale = true;
    if (this.busy) return;
    this.busy = true;
    while (this.stale && this.form.reportValidity()) {
      this.stale = false;
      this.report(say("editor.running"));
      await this.request();
    }
    this.busy = false;
  }

  async request() {
    if (this.map) this.experiment.grid.rows = this.map.rows;
    const headers = { "Content-Type": "application/json", "X-Qlearn-Token": this.token };
    let response;
    try {
      response = await fetch("/run", { method: "POST", headers, body: JSON.stringify(this.experiment) });
    } catch {
      return this.report(say("editor.unreachable"), true);
    }
    const answer = await response.json().catch(() => ({ detail: response.statusText }));
    if (!response.ok) return this.report(say("editor.refused", { reason: answer.detail }), true);
    this.onRecord(await unpack(answer.record));
    this.code.textContent = this.python = answer.python;
    this.report("");
  }
}
