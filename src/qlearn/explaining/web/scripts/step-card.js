// One update in words and numbers.
import { backupDiagram } from "./backup-diagram.js";
import { html } from "./dom.js";
import { updateEquations } from "./equations.js";
import { exactName } from "./sheets.js";
import { bestActions } from "./rows.js";
import { SIDE_NAMES } from "./track.js";
import { count, figure, label, noun, number, phrase, say } from "./words.js";

const MOST_LISTED_REPLAYS = 8;

function story(track) {
  const { kind, state, action, reward, next, ended, choice, chance } = track.update;
  const facts = {
    state: noun("state", track.shortName(state)),
    action: noun("action", track.actions[action]),
    reward: reward !== undefined && number(reward, "reward"),
    next: next !== undefined && noun("state", track.shortName(next)),
  };
  const outcome = kind !== "planned" && phrase(ended ? "step.ended" : "step.outcome", facts);
  const badge = track.guided && kind === "real" ? "guided" : (choice ?? kind);
  const odds =
    choice &&
    !track.guided &&
    html("span", { class: "quiet" }, say("step.chance", { chance: figure(chance, "percent") }));
  return [
    html("p", { class: "choice" }, html("span", { class: `badge ${badge}` }, say(`badge.${badge}`)), odds),
    html("p", { class: "story" }, phrase(`step.${kind}`, facts), " ", outcome),
  ];
}

function doubleNote(track) {
  const { side, shares } = track.update;
  const facts = { learner: SIDE_NAMES[side], other: SIDE_NAMES[track.valuingSide] };
  if (!shares) return say("double.learns", facts);
  if (track.method === "sarsa") return say("double.sarsa", facts);
  const best = bestActions(track.ahead().picker);
  return best.length > 1
    ? say("double.tied", facts)
    : phrase("double.picks", { ...facts, action: label(track.actions[best[0]]) });
}

export function exactNote(track, state, action) {
  if (!track.exact) return false;
  return phrase("exact.value", { name: exactName(track.exact), value: number(track.exactRow(state)[action], "exact") });
}

export function notesOf(notes) {
  return html(
    "ul",
    { class: "notes" },
    notes.filter(Boolean).map((note) => html("li", {}, note)),
  );
}

function replayList(track, timeline) {
  const first = track.index - track.update.at[2] + 1;
  let stop = first;
  while (track.updates[stop]?.at[2] > 0) stop++;
  if (stop === first) return null;
  const from = Math.max(first, Math.min(track.index - MOST_LISTED_REPLAYS / 2, stop - MOST_LISTED_REPLAYS));
  const items = track.updates
    .slice(from, Math.min(stop, from + MOST_LISTED_REPLAYS))
    .map((update) =>
      html(
        "li",
        {},
        html(
          "button",
          { "aria-current": update === track.update && "step", onclick: () => timeline.goTo(update.at) },
          html("span", { class: "quiet" }, count(update.at[2])),
          html("span", {}, label(track.shortName(update.state)), ", ", label(track.actions[update.action])),
          html("span", {}, number(update.old), " → ", number(update.new)),
        ),
      ),
    );
  return html(
    "div",
    { class: "replays" },
    html("h3", {}, say("replay.title", { count: count(stop - first) })),
    html("ol", {}, items),
  );
}

export function stepCard(track, timeline) {
  const { state, action, traced, skipped } = track.update,
    real = track.realStep;
  const notes = [
    track.sides === 2 && doubleNote(track),
    track.problem.takesTurns && say("step.turns"),
    track.scaled && say("weights.scaled"),
    traced && say(track.weights ? "weights.traced" : "step.traced", { count: count(traced) }),
    exactNote(track, state, action),
    skipped && say("step.gap", { count: count(skipped) }),
    real.return !== undefined &&
      phrase(real.ended ? "step.return" : "step.cut", { total: number(real.return, "return") }),
  ];
  return [
    html("div", { class: "stack" }, story(track), updateEquations(track), notesOf(notes)),
    html("div", { class: "stack" }, backupDiagram(track), replayList(track, timeline)),
  ];
}
