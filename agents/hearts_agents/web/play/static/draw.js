// Draws the table from the server's state and from what the person is doing. Nothing here decides anything.
// A part is rebuilt only when its contents change: a new button would lose a click that has begun.
"use strict";

const WATCHING = new URLSearchParams(location.search).has("watch");
const PLACES_AT_TABLE = {
  3: ["south", "west", "east"],
  4: ["south", "west", "north", "east"],
  5: ["south", "west", "northwest", "northeast", "east"],
};
const PASS_STEPS = { left: 1, across: 2, right: -1 };
const PASS_SIZE = 3;

const isYou = (seat) => seat === 0 && !WATCHING;
const placeOf = (state, seat) => PLACES_AT_TABLE[state.names.length][seat];
const handCards = () => [...document.querySelectorAll("#seat-0 button.card")];
const rulesInBrief = (rules) => (rules.includes(":") ? `${rules.split(":")[0]} with house rules` : rules);

function say(text, warning = false) {
  if (byId("message").textContent !== text) byId("message").textContent = text;
  byId("message").classList.toggle("warning", warning);
}

function drawSeats(state) {
  if (!changed(byId("felt"), state.names)) return;
  document.body.dataset.players = state.names.length;
  for (const old of document.querySelectorAll(".seat")) old.remove();
  for (const seat of state.names.keys()) {
    const place = placeOf(state, seat);
    const parts = [element("div", "plate"), element("div", "fan")];
    const section = Object.assign(element("section", `seat ${place}`, ...(seat ? parts : parts.reverse())), { id: `seat-${seat}` });
    section.setAttribute("aria-label", isYou(seat) ? "Your hand" : state.names[seat]);
    byId(place.startsWith("north") ? "far-side" : "felt").append(section);
  }
}

function drawPlate(state, seat) {
  const agent = !isYou(seat) && element("span", "agent", ` ${state.agents[seat]}`);
  const points = state.hand_over ? 0 : state.points[seat];
  const taken = points !== 0 && element("span", "taken", ` ${points > 0 ? "+" : ""}${points}`, element("i", "", " this hand"));
  const dealer = state.dealer === seat && Object.assign(element("b", "dealer", "D"), { title: "Dealer" });
  document.querySelector(`#seat-${seat} .plate`).replaceChildren(
    element("div", "", element("b", "", state.names[seat]), agent),
    element("div", "standing", element("span", "", element("i", "", "Score "), `${state.scores[seat]}`), taken),
    ...(dealer ? [dealer] : []),
  );
  byId(`seat-${seat}`).classList.toggle("on-turn", state.turn === seat);
}

function markOwnCard(node, state, { picked, hinted }) {
  const card = Number(node.dataset.card);
  node.classList.toggle("playable", state.legal.includes(card));
  node.classList.toggle("illegal", card in state.reasons);
  node.classList.toggle("chosen", picked.has(card));
  node.classList.toggle("hinted", hinted.includes(card));
  // Received cards stay marked until the first trick is over.
  node.classList.toggle("received", state.received.includes(card) && state.plays_made < state.names.length);
  node.setAttribute("aria-disabled", !state.legal.includes(card));
  if (state.passing) node.setAttribute("aria-pressed", picked.has(card));
  else node.removeAttribute("aria-pressed");
  node.title = state.reasons[card] ?? "";
}

function drawHand(state, seat, doing) {
  const hand = state.hands[seat];
  const fan = document.querySelector(`#seat-${seat} .fan`);
  if (changed(fan, [hand, state.hand_sizes[seat]])) {
    const cards = hand
      ? sortedHand(hand).map((card) => cardElement(card, isYou(seat) ? "button" : "span"))
      : Array.from({ length: state.hand_sizes[seat] }, () => element("span", "card back"));
    const focused = handCards().indexOf(document.activeElement);
    fan.replaceChildren(...cards.map((card) => element("span", "slot", card)));
    if (isYou(seat) && focused >= 0) cards[Math.min(focused, cards.length - 1)]?.focus();
  }
  if (isYou(seat)) for (const node of handCards()) markOwnCard(node, state, doing);
}

// `gathering` is "lying" while a finished trick is still shown, and then "leaving".
function drawTrick(state, { gathering, arriving, paused }) {
  const { plays, winner } = gathering ? state.last_trick : { plays: state.trick, winner: null };
  byId("trick").className = gathering === "leaving" && !paused ? `trick leaving from-${placeOf(state, winner)}` : "trick";
  if (!changed(byId("trick"), [state.game, plays])) return;
  const cards = plays.map(([seat, card], index) => {
    const node = cardElement(card);
    node.classList.add(`from-${placeOf(state, seat)}`);
    node.classList.toggle("arriving", arriving && index === plays.length - 1);
    node.classList.toggle("winning", seat === winner);
    return node;
  });
  byId("trick").replaceChildren(...cards);
}

function drawNotices(notices, dismiss) {
  if (!changed(byId("notices"), notices)) return;
  const items = notices.map((text) => {
    const button = Object.assign(element("button", "", "Dismiss"), { onclick: () => dismiss(text) });
    return element("li", "", element("span", "", text), button);
  });
  byId("notices").replaceChildren(...items);
  byId("notices").hidden = !items.length;
}

function promptFor(state, { gathering, paused }) {
  const winner = state.last_trick?.winner;
  const taken = gathering && `${state.names[winner]} ${isYou(winner) ? "take" : "takes"} the trick.`;
  if (paused && !state.game_over) return taken ? `Paused. ${taken}` : "Paused.";
  if (taken) return taken;
  if (state.hand_over) return `The ${state.game_over ? "game" : "hand"} is over.`;
  if (!state.your_turn) return `${state.names[state.turn]} is ${state.passing ? "passing" : "playing"}…`;
  if (state.passing) return `Choose three cards for ${state.names.at(PASS_STEPS[state.pass_direction])}.`;
  const news = state.received.length ? `You received ${state.received.map(cardName).join(" ")}. ` : "No passing this hand. ";
  return (state.plays_made < state.names.length ? news : "") + (state.trick.length ? "Your turn." : "Your lead.");
}

function nextStep(state, paused) {
  if (state.game_over) return "New game";
  if (WATCHING) return paused ? "Resume" : "Pause";
  if (state.hand_over) return "Next hand";
  return state.your_turn && state.passing ? `Pass ${state.pass_direction}` : "";
}

function drawTable(state, doing) {
  byId("summary").textContent = `hand ${state.hand_number} · ${rulesInBrief(state.rules)} · to ${state.target}`;
  byId("summary").title = state.rules;
  drawSeats(state);
  for (const seat of state.names.keys()) {
    drawPlate(state, seat);
    drawHand(state, seat, doing);
  }
  drawTrick(state, doing);
  say(doing.remark?.text ?? promptFor(state, doing), Boolean(doing.remark?.warning));
  const step = nextStep(state, doing.paused);
  if (changed(byId("proceed"), step)) Object.assign(byId("proceed"), { hidden: !step, textContent: step });
  byId("proceed").disabled = state.your_turn && state.passing && doing.picked.size !== PASS_SIZE;
  byId("undo").disabled = byId("replay-hand").disabled = !state.can_undo;
  byId("hint").disabled = !state.your_turn;
  byId("open-last-trick").disabled = !state.last_trick;
  byId("scores-pause").hidden = !WATCHING || !state.hand_over || state.game_over;
  if (changed(byId("scores-pause"), doing.paused)) byId("scores-pause").textContent = doing.paused ? "Resume" : "Pause";
}
