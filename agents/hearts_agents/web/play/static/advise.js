// Entering a position by clicking, and showing the advice on it.
"use strict";

const LISTS = {
  hand: { label: "My hand now", how: "Click the cards that you hold now. Click one again to take it out." },
  plays: { label: "Plays so far", how: "Click every card played in this hand, yours too, in order from the first lead." },
  passed: { label: "I passed", how: "Click the three cards that you passed." },
  received: { label: "I received", how: "Click the three cards that you received." },
};
const OUT_OF_DECK = { 3: [13], 4: [], 5: [0, 13] };
const NO_PASS = "none, or forgotten";
const empty = () => ({ hand: [], plays: [], passed: [], received: [] });

let cards = empty();
let filling = "hand";
let asked = 0; // counts changes, so that a late answer is not shown for another position
const earlier = [];

const players = () => Number(byId("players").value);
const passing = () => byId("stage").value === "pass";
const inUse = () => (passing() ? ["hand"] : byId("direction").value === "hold" ? ["hand", "plays"] : Object.keys(LISTS));

function listed(name) {
  if (name !== "plays") return [cardsInText(sortedHand(cards[name]))];
  const starts = cards.plays.map((_, place) => place).filter((place) => place % players() === 0);
  return starts.map((start) => element("span", "trick", cardsInText(cards.plays.slice(start, start + players()))));
}

function draw() {
  if (!inUse().includes(filling)) filling = "hand";
  for (const button of byId("lists").children) {
    const name = button.dataset.list;
    button.hidden = !inUse().includes(name);
    button.setAttribute("aria-pressed", name === filling);
    button.replaceChildren(element("span", "label", `${LISTS[name].label} (${cards[name].length})`), ...listed(name));
  }
  for (const button of byId("deck").children) {
    const card = Number(button.dataset.card);
    button.disabled = OUT_OF_DECK[players()].includes(card);
    button.setAttribute("aria-pressed", cards[filling].includes(card));
    button.classList.toggle("used", inUse().some((name) => ["hand", "plays"].includes(name) && cards[name].includes(card)));
  }
  byId("how").textContent = LISTS[filling].how;
  byId("undo").disabled = !earlier.length;
}

function showAdvice(advice, refusal = "") {
  byId("advice").textContent = advice?.text ?? refusal;
  byId("advice").classList.toggle("refused", Boolean(refusal));
  byId("trick").textContent = advice?.trick.length ? `The trick: ${advice.trick.map(([seat, card]) => `seat ${seat} ${cardName(card)}`).join(", ")}.` : "";
  Object.assign(byId("warning"), { hidden: !advice?.warning, textContent: advice?.warning ?? "" });
  drawOptions(byId("options"), advice?.options ?? [], advice?.passing);
  byId("explanation").textContent = advice ? explanationOfOptions(advice.agent, advice.samples, advice.game_at_stake) : "";
}

function change(next, undoable = true) {
  if (undoable) earlier.push(cards);
  cards = next;
  asked += 1;
  showAdvice(null);
  draw();
}

function toggle(card) {
  const without = (name) => cards[name].filter((other) => other !== card);
  const next = { ...cards, [filling]: cards[filling].includes(card) ? without(filling) : [...cards[filling], card] };
  if (filling === "plays") next.hand = without("hand"); // so that a hand can be followed move by move
  change(next);
}

function offerChoices() {
  const directions = ["left", "right", ...(players() === 4 ? ["across"] : [])];
  const before = byId("direction").value;
  byId("direction").replaceChildren(
    ...(passing() ? [] : [new Option(NO_PASS, "hold")]),
    ...directions.map((name) => new Option(name, name, false, name === before)),
  );
  const scores = Array.from({ length: players() }, (_, seat) => {
    const input = byId("scores").children[seat] ?? Object.assign(element("input"), { type: "number", value: 0 });
    input.setAttribute("aria-label", `Score of seat ${seat}`);
    return input;
  });
  byId("scores").replaceChildren(...scores);
  const inDeck = (list) => list.filter((card) => !OUT_OF_DECK[players()].includes(card));
  change(Object.fromEntries(Object.entries(cards).map(([name, list]) => [name, inDeck(list)])), false);
}

async function advise() {
  const mine = ++asked;
  const request = {
    ...Object.fromEntries(inUse().map((name) => [name, cards[name]])),
    pass_direction: byId("direction").value,
    scores: [...byId("scores").children].map((input) => Number(input.value)),
    rules: `${byId("rules").value}:players=${players()},${byId("changes").value}`,
    agent: byId("agent").value || null,
  };
  showAdvice(null);
  byId("advice").textContent = "Thinking…";
  const answer = await ask("/api/advise", request).then((advice) => [advice], (error) => [null, error.status ? error.message : NO_ANSWER]);
  if (mine !== asked) return;
  showAdvice(...answer);
  byId("advice").scrollIntoView({ block: "nearest" });
}

async function start() {
  for (const name of Object.keys(LISTS)) {
    const button = byId("lists").appendChild(element("button"));
    button.dataset.list = name;
    button.onclick = () => {
      filling = name;
      draw();
    };
  }
  for (const card of SUIT_ORDER.flatMap((suit) => RANKS.map((_, rank) => 13 * suit + rank))) {
    const button = byId("deck").appendChild(element("button", [1, 2].includes(suitOf(card)) ? "red" : "", cardName(card)));
    button.dataset.card = card;
    button.onclick = () => toggle(card);
  }
  document.body.onchange = ({ target }) => (["stage", "players"].includes(target.id) ? offerChoices() : change(cards, false));
  byId("undo").onclick = () => change(earlier.pop(), false);
  byId("clear").onclick = () => change(empty());
  byId("ask").onclick = advise;
  offerChoices();
  const { choices } = await ask("/api/play");
  byId("rules").append(...choices.rules.map((name) => new Option(name)));
  byId("agent").append(new Option("the strongest", ""), ...choices.agents.map((name) => new Option(name)));
}

start().catch(() => showAdvice(null, NO_ANSWER));
