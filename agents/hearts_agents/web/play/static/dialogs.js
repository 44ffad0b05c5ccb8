// The score sheet, the last trick, preferences and past games.
"use strict";

const RULES_NOTES = {
  standard: "Standard: no points on the first trick, and the queen of spades breaks hearts.",
  classic: "Classic: points may fall on the first trick, and only a heart breaks hearts.",
  strict: "Strict: the queen of spades cannot be led until hearts are broken. Passes go left, across, right.",
  omnibus: "Omnibus: standard, and the jack of diamonds is worth −10.",
};
const PLACES = ["1st", "2nd", "3rd", "4th", "5th"];

function openDialog(id) {
  for (const dialog of document.querySelectorAll("dialog[open]")) dialog.close();
  byId(id).showModal();
}

function scoresTitle({ game_over, hand_over, hand_number, winners }) {
  if (!game_over) return hand_over ? `Hand ${hand_number} is over` : "Scores";
  const names = winners.map((seat) => SEAT_NAMES[seat]).join(" and ");
  if (winners.length !== 1) return winners.length ? `${names} share the win!` : "The game reached its limit of hands";
  return isYou(winners[0]) ? "You win!" : `${names} wins!`;
}

function showScores(state, paused) {
  const moon = state.hand_over ? state.sheet.at(-1).moon : null;
  byId("scores-title").textContent = scoresTitle(state);
  byId("scores-news").textContent = moon === null ? "" : `☾ ${SEAT_NAMES[moon]} shot the moon!`;
  const rows = state.sheet.map((hand, index) => {
    const points = hand.points.map((value, seat) => (seat === hand.moon ? `☾ ${value}` : String(value)));
    return tableRow("td", [`${index + 1} ${hand.pass_direction}`, ...points]);
  });
  byId("sheet").replaceChildren(
    tableRow("th", ["Hand", ...SEAT_NAMES]),
    ...rows,
    tableRow("td", ["Total", ...state.scores.map(String)], "total"),
  );
  Object.assign(byId("review-game"), { hidden: !state.game_over || WATCHING, href: `/reviewing/${state.game}` });
  Object.assign(byId("scores-proceed"), { hidden: !state.hand_over, textContent: state.game_over ? "New game" : "Next hand" });
  byId("scores-pause").hidden = !WATCHING || paused || !state.hand_over || state.game_over;
  openDialog("scores");
  rows.at(-1)?.scrollIntoView({ block: "center" });
  if (state.hand_over) byId("scores-proceed").focus();
}

function showLastTrick({ last_trick: { plays, winner } }) {
  byId("last-trick-title").textContent = `${SEAT_NAMES[winner]} took the last trick`;
  const cards = plays.map(([seat, card]) => {
    const node = cardElement(card);
    node.classList.toggle("winning", seat === winner);
    return element("div", "", node, SEAT_NAMES[seat]);
  });
  byId("last-trick-cards").replaceChildren(...cards);
  openDialog("last-trick");
}

function showPreferences({ preferences, choices }) {
  const offer = (id, values, current) =>
    byId(id).replaceChildren(...values.map((value) => new Option(value, value, false, value === current)));
  for (const name of ["rules", "target", "speed"]) offer(`choose-${name}`, choices[name], preferences[name]);
  preferences.agents.forEach((agent, seat) => offer(`choose-agent-${seat}`, choices.agents, agent));
  byId("choose-rules").onchange = () => (byId("rules-note").textContent = RULES_NOTES[byId("choose-rules").value]);
  byId("choose-rules").onchange();
  byId("agent-0-label").textContent = WATCHING ? "South" : "Hints";
  byId("agents-note").textContent = WATCHING
    ? "These agents are only for watching: your own opponents stay as they are."
    : "The agent for hints also reviews your games.";
  openDialog("preferences");
}

function chosenPreferences() {
  return {
    rules: byId("choose-rules").value,
    target: Number(byId("choose-target").value),
    speed: byId("choose-speed").value,
    agents: SEAT_NAMES.map((_, seat) => byId(`choose-agent-${seat}`).value),
  };
}

// A game's name begins with its start, in UTC.
function startOf(name) {
  const [, year, month, day, hour, minute] = name.match(/^(\d{4})(\d\d)(\d\d)-(\d\d)(\d\d)/) ?? [];
  if (!year) return name;
  return new Date(Date.UTC(year, month - 1, day, hour, minute)).toLocaleString([], { dateStyle: "short", timeStyle: "short" });
}

function finishedGame({ name, place, tied, scores, players }) {
  const link = Object.assign(element("a", "", "Review"), { href: `/reviewing/${encodeURIComponent(name)}`, target: "_blank" });
  const result = element("b", "", `${tied ? "Tied for " : ""}${PLACES[place - 1]}`);
  const seats = scores.map((score, seat) => {
    const who = seat === 0 ? ["You"] : [`${SEAT_NAMES[seat] ?? ""} `, element("small", "", players[seat])];
    return element("div", "", element("b", "", String(score)), element("span", "", ...who));
  });
  return element("li", "", element("div", "heading", result, element("span", "", startOf(name)), link), element("div", "seats", ...seats));
}

function showHistory({ games, wins, shared_wins, points_per_hand, moons, unreadable }) {
  const ties = shared_wins ? ` and tied for first in ${shared_wins}` : "";
  byId("statistics").textContent = games.length
    ? `You have won ${wins - shared_wins} of ${plural(games.length, "game")}${ties}, ` +
      `with ${points_per_hand.toFixed(1)} points a hand and ${plural(moons, "moon shot")}.`
    : "Finish a game and it will be kept here.";
  byId("games").replaceChildren(...games.map(finishedGame));
  byId("unreadable").textContent = unreadable.join(" ");
  openDialog("history");
}
