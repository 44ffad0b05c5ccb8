// The dialog for the players, the rules and the scores.
"use strict";

const SWITCHES = {
  points_on_first_trick: "Points may fall on the first trick",
  must_break_hearts: "Hearts must be broken before one is led",
  queen_breaks_hearts: "The queen of spades breaks hearts",
  queen_leads_unbroken: "The queen may be led before that",
  hearts_instead_of_queen: "A hand of only hearts and the queen may lead a heart",
  open_with_any_club: "Any club may open the first trick",
  jack_bonus: "The jack of diamonds is worth −10",
  no_trick_bonus: "Taking no trick is worth −5",
};

function fillRules(rules) {
  const switches = Object.entries(SWITCHES).map(([name, words]) =>
    element("label", "", Object.assign(element("input"), { type: "checkbox", id: name, checked: rules[name] }), words),
  );
  byId("switches").replaceChildren(...switches);
  byId("moon").value = rules.moon;
}

function fillPeople(usualNames, names, scores) {
  const fields = usualNames.flatMap((usual, seat) => {
    const name = Object.assign(element("input"), { value: names[seat] ?? "", placeholder: usual, maxLength: 30, disabled: seat === 0 });
    const score = Object.assign(element("input"), { type: "number", value: scores[seat] ?? 0, min: -1e6, max: 1e6 });
    name.setAttribute("aria-label", `Name of ${usual}`);
    score.setAttribute("aria-label", `Score of ${usual}`);
    return [name, score];
  });
  byId("people").replaceChildren(...fields);
}

const typed = (type) => [...byId("people").children].filter((input) => input.type === type).map((input) => input.value);

function showSettings({ entries, followed }, { presets, agents, names }) {
  const offer = (id, values, current) => byId(id).replaceChildren(...values.map((value) => new Option(value, value, false, value === current)));
  offer("preset", Object.keys(presets), entries.rules.preset ?? followed.preset);
  offer("agent", agents, entries.agent);
  byId("players").value = followed.names.length;
  byId("target").value = followed.rules.target_score;
  fillRules(followed.rules);
  fillPeople(names[followed.names.length], entries.names, followed.scores);
  byId("preset").onchange = () => fillRules(presets[byId("preset").value]);
  byId("players").onchange = () => fillPeople(names[byId("players").value], typed("text"), []);
  byId("refusal").hidden = true;
  byId("settings").showModal();
}

function chosenSettings() {
  const rules = {
    preset: byId("preset").value,
    players: Number(byId("players").value),
    target_score: Number(byId("target").value),
    moon: byId("moon").value,
    ...Object.fromEntries(Object.keys(SWITCHES).map((name) => [name, byId(name).checked])),
  };
  return { rules, agent: byId("agent").value, names: typed("text"), scores: typed("number").map(Number) };
}
