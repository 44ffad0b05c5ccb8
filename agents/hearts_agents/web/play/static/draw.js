// Draws the table from the server's state. Nothing here decides anything.
"use strict";

const WATCHING = new URLSearchParams(location.search).has("watch");
const SEAT_NAMES = [WATCHING ? "South" : "You", "West", "North", "East"];
const PASS_TARGETS = { left: 1, across: 2, right: 3 };
const PASS_SIZE = 3;

const isYou = (seat) => seat === 0 && !WATCHING;
const plural = (count, noun) => `${count} ${noun}${Math.abs(count) === 1 ? "" : "s"}`;
const handCards = () => [...document.querySelectorAll("#seat-0 button.card")];

function say(text, warning = false) {
  byId("message").textContent = text;
  byId("message").classList.toggle("warning", warning);
}

function drawPlate(state, seat) {
  const agent = !isYou(seat) && element("span", "agent", ` ${state.preferences.agents[seat]}`);
  const points = state.hand_over ? 0 : state.points[seat];
  const taken = points !== 0 && element("span", "taken", ` ${points > 0 ? "+" : ""}${points} this hand`);
  const dealer = state.dealer === seat && Object.assign(element("b", "dealer", "D"), { title: "Dealer" });
  const plate = document.querySelector(`#seat-${seat} .plate`);
  plate.replaceChildren(
    element("div", "", element("b", "", SEAT_NAMES[seat]), agent),
    element("div", "", element("span", "", `Score ${state.scores[seat]}`), taken),
    ...(dealer ? [dealer] : []),
  );
  byId(`seat-${seat}`).classList.toggle("on-turn", state.turn === seat);
}

function ownCard(state, card, chosen) {
  const node = cardElement(card, "button");
  const reason = state.reasons[card];
  node.classList.toggle("playable", state.legal.includes(card));
  node.classList.toggle("illegal", Boolean(reason));
  node.classList.toggle("chosen", chosen.has(card));
  // Received cards stay marked until the first trick is over.
  node.classList.toggle("received", state.received.includes(card) && state.plays_made < SEAT_NAMES.length);
  node.setAttribute("aria-disabled", !state.legal.includes(card));
  if (state.passing) node.setAttribute("aria-pressed", chosen.has(card));
  if (reason) node.title = reason;
  return node;
}

function drawHand(state, seat, chosen) {
  const hand = state.hands[seat];
  const cards = hand
    ? sortedHand(hand).map((card) => (isYou(seat) ? ownCard(state, card, chosen) : cardElement(card)))
    : Array.from({ length: state.hand_sizes[seat] }, () => element("span", "card back"));
  const fan = document.querySelector(`#seat-${seat} .fan`);
  const focused = handCards().indexOf(document.activeElement);
  fan.replaceChildren(...cards.map((card) => element("span", "slot", card)));
  if (isYou(seat) && focused >= 0) cards[Math.min(focused, cards.length - 1)]?.focus();
}

function drawTrick(plays, { arriving = false, winner = null } = {}) {
  const cards = plays.map(([seat, card], index) => {
    const node = cardElement(card);
    node.classList.add(`from-${seat}`);
    node.classList.toggle("arriving", arriving && index === plays.length - 1);
    node.classList.toggle("winning", seat === winner);
    return node;
  });
  byId("trick").className = "trick";
  byId("trick").replaceChildren(...cards);
}

function drawNotices(notices, dismiss) {
  const shown = [...byId("notices").children].map((item) => item.firstChild.textContent);
  if (String(shown) === String(notices)) return; // a new button would lose a click that has begun
  const items = notices.map((text) => {
    const button = Object.assign(element("button", "", "Dismiss"), { onclick: () => dismiss(text) });
    return element("li", "", element("span", "", text), button);
  });
  byId("notices").replaceChildren(...items);
  byId("notices").hidden = !items.length;
}

function drawHint({ cards, text }) {
  for (const node of handCards()) node.classList.toggle("hinted", cards.includes(Number(node.dataset.card)));
  say(text);
}

function promptFor(state, chosen, paused) {
  if (state.game_over) return { text: "The game is over.", button: "New game" };
  if (state.hand_over && WATCHING) return paused ? { text: "Paused.", button: "Resume" } : { text: "The hand is over.", button: "Pause" };
  if (state.hand_over) return { text: "The hand is over.", button: "Next hand" };
  const doing = `${SEAT_NAMES[state.turn]} is ${state.passing ? "passing" : "playing"}…`;
  if (WATCHING) return paused ? { text: "Paused.", button: "Resume" } : { text: doing, button: "Pause" };
  if (!state.your_turn) return { text: doing };
  if (state.passing) {
    const target = SEAT_NAMES[PASS_TARGETS[state.pass_direction]];
    return { text: `Choose three cards for ${target}.`, button: `Pass ${state.pass_direction}`, disabled: chosen.size !== PASS_SIZE };
  }
  let news = "";
  if (state.plays_made < SEAT_NAMES.length) {
    news = state.received.length ? `You received ${state.received.map(cardName).join(" ")}. ` : "No passing this hand. ";
  }
  return { text: news + (state.trick.length ? "Your turn." : "Your lead.") };
}

function drawTable(state, chosen, paused) {
  byId("summary").textContent = `hand ${state.hand_number} · ${state.rules} · to ${state.target}`;
  for (const seat of SEAT_NAMES.keys()) {
    drawPlate(state, seat);
    drawHand(state, seat, chosen);
  }
  const { text, button, disabled } = promptFor(state, chosen, paused);
  say(text);
  Object.assign(byId("proceed"), { hidden: !button, textContent: button ?? "", disabled: Boolean(disabled) });
  byId("undo").disabled = byId("replay-hand").disabled = !state.can_undo;
  byId("hint").disabled = !state.your_turn;
  byId("open-last-trick").disabled = !state.last_trick;
}
