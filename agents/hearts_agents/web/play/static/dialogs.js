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

function scoresTitle({ game_over, hand_over, hand_number, winners, names }) {
  if (!game_over) return hand_over ? `Hand ${hand_number} is over` : "Scores";
  const who = winners.map((seat) => names[seat]).join(" and ");
  if (winners.length !== 1) return winners.length ? `${who} share the win!` : "The game reached its limit of hands";
  return isYou(winners[0]) ? "You win!" : `${who} wins!`;
}

// Five full names do not fit across a phone.
function columnHeading(name) {
  const short = { Northwest: "NW", Northeast: "NE" }[name];
  return short ? Object.assign(element("abbr", "", short), { title: name }) : name;
}

function showScores(state) {
  const { names } = state;
  const moon = state.hand_over ? state.sheet.at(-1).moon : null;
  byId("scores-title").textContent = scoresTitle(state);
  byId("scores-news").textContent = moon === null ? "" : `☾ ${names[moon]} shot the moon!`;
  const rows = state.sheet.map((hand, index) => {
    const points = hand.points.map((value, seat) => (seat === hand.moon ? `☾ ${value}` : String(value)));
    return tableRow("td", [`${index + 1} ${hand.pass_direction}`, ...points]);
  });
  byId("sheet").replaceChildren(
    tableRow("th", ["Hand", ...names.map(columnHeading)]),
    ...rows,
    tableRow("td", ["Total", ...state.scores.map(String)], "total"),
  );
  Object.assign(byId("review-game"), { hidden: !state.game_over || WATCHING, href: `/reviewing/${state.game}` });
  Object.assign(byId("scores-proceed"), { hidden: !state.hand_over, textContent: state.game_over ? "New game" : "Next hand" });
  openDialog("scores");
  rows.at(-1)?.scrollIntoView({ block: "center" });
  if (state.hand_over) byId("scores-proceed").focus();
}

function showLastTrick({ names, last_trick: { plays, winner } }) {
  byId("last-trick-title").textContent = `${names[winner]} took the last trick`;
  const cards = plays.map(([seat, card]) => {
    const node = cardElement(card);
    node.classList.toggle("winning", seat === winner);
    return element("div", "", node, names[seat]);
  });
  byId("last-trick-cards").replaceChildren(...cards);
  openDialog("last-trick");
}

const SETUP_FIELDS = ["players", "rules", "target", "speed"];
const agentFields = () => [0, 1, 2, 3, 4].map((seat) => byId(`choose-agent-${seat}`));
const capitalised = (word) => word[0].toUpperCase() + word.slice(1);

// One dialog serves for the preferences and for a new game.
function showSetup(state, forNewGame) {
  const { preferences, choices } = state;
  const shown = { ...preferences, ...state.next_game };
  const offer = (select, values, current) =>
    select.replaceChildren(...values.map((value) => new Option(value, value, value === current, value === current)));
  for (const name of SETUP_FIELDS) offer(byId(`choose-${name}`), choices[name], shown[name]);
  agentFields().forEach((select, seat) => offer(select, choices.agents, preferences.agents[seat] ?? preferences.agents.at(-1)));
  byId("preferences").onchange = () => {
    const chosen = (name) => byId(`choose-${name}`).value;
    const playing = { ...state, players: state.names.length };
    const underWay = state.begun && !state.game_over;
    const later = !forNewGame && underWay && ["players", "rules", "target"].some((name) => chosen(name) !== String(playing[name]));
    const places = PLACES_AT_TABLE[chosen("players")];
    agentFields().forEach((select, seat) => {
      select.hidden = select.labels[0].hidden = seat >= places.length;
      select.labels[0].textContent = isYou(seat) ? "Hints" : capitalised(places[seat] ?? "none");
    });
    byId("rules-note").textContent = RULES_NOTES[chosen("rules")] ?? `House rules: ${chosen("rules")}.`;
    byId("setup-note").textContent = [
      later && "This game has begun, so these rules are for the next one.",
      underWay && !WATCHING && (later || forNewGame) && "If you start one now, this game is kept under “Your games”.",
      WATCHING && "These are for watching only: your own game keeps its preferences.",
    ].filter(Boolean).join(" ");
    byId("confirm-new-game").hidden = !forNewGame && !later;
    byId("confirm-new-game").classList.toggle("primary", forNewGame);
  };
  byId("preferences").onchange();
  byId("confirm-new-game").textContent = forNewGame ? "Start" : "New game";
  byId("preferences-title").textContent = forNewGame ? "New game" : "Preferences";
  byId("save-preferences").hidden = forNewGame;
  openDialog("preferences");
}

// Only what the person changed here, so that the choices made in another tab stay.
function changedPreferences() {
  const untouched = (select) => select.selectedOptions[0].defaultSelected;
  const changes = {};
  for (const name of SETUP_FIELDS) {
    const select = byId(`choose-${name}`);
    if (!untouched(select)) changes[name] = ["players", "target"].includes(name) ? Number(select.value) : select.value;
  }
  const agents = agentFields().filter((select) => !select.hidden).map((select) => (untouched(select) ? null : select.value));
  return { ...changes, agents };
}

// A game's name begins with its start, in UTC.
function startOf(name) {
  const [, year, month, day, hour, minute] = name.match(/^(\d{4})(\d\d)(\d\d)-(\d\d)(\d\d)/) ?? [];
  if (!year) return name;
  return new Date(Date.UTC(year, month - 1, day, hour, minute)).toLocaleString([], { dateStyle: "short", timeStyle: "short" });
}

function listedGame({ name, rules, target, names, scores, players }, standing, ...controls) {
  const seats = scores.map((score, seat) => {
    const who = seat === 0 ? [names[0]] : [`${names[seat]} `, element("small", "", players[seat])];
    return element("div", "", element("b", "", String(score)), element("span", "", ...who));
  });
  const about = element("small", "", `${startOf(name)} · ${rulesInBrief(rules)} · to ${target}`);
  const heading = element("div", "heading", element("div", "", element("b", "", standing), about), ...controls);
  return element("li", "", heading, element("div", "seats", ...seats));
}

function finishedGame(game) {
  const link = Object.assign(element("a", "", "Review"), { href: `/reviewing/${encodeURIComponent(game.name)}`, target: "_blank" });
  return listedGame(game, `${game.tied ? "Tied for " : ""}${PLACES[game.place - 1]} of ${game.scores.length}`, link);
}

function unfinishedGame(game, { resume, discard }) {
  const resuming = element("button", "resume", "Resume");
  resuming.onclick = () => {
    byId("history").close();
    resume(game.name);
  };
  const deleting = element("button", "", "Delete");
  deleting.onclick = () => confirm("Delete this unfinished game for good?") && discard(game.name);
  return listedGame(game, `Unfinished, in hand ${game.hands}`, !WATCHING && resuming, deleting);
}

function inWords({ players, games, wins, shared_wins, points_per_hand, moons }) {
  const ties = shared_wins ? ` and tied for first in ${shared_wins}` : "";
  return (
    `With ${players} players you have won ${wins} of ${plural(games, "game")}${ties}, ` +
    `with ${points_per_hand.toFixed(1)} points a hand and ${plural(moons, "moon shot")}.`
  );
}

function showHistory({ games, unfinished, statistics, unreadable }, actions) {
  const lines = games.length ? statistics.map(inWords) : ["Finish a game and it will be kept here."];
  byId("statistics").replaceChildren(...lines.map((line) => element("p", "", line)));
  byId("games").replaceChildren(...unfinished.map((game) => unfinishedGame(game, actions)), ...games.map(finishedGame));
  byId("unreadable").textContent = unreadable.join(" ");
  openDialog("history");
}
