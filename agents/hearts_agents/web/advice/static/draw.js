// Draws the advice page from the entries and from what the server makes of them. Nothing here decides anything.
// A part is rebuilt only when its contents change: a new button would lose a tap that has begun.
"use strict";

const PASSES = { left: "Pass left", right: "Pass right", across: "Pass across", hold: "No pass" };
const sameSpot = (spot, part, index) => spot?.part === part && spot.index === index;

function cardKey(card, ...more) {
  const key = element("button", [1, 2].includes(suitOf(card)) ? "key red" : "key", cardName(card), ...more);
  key.dataset.card = card;
  return key;
}

// Tapping such a node selects that entry.
function asEntry(node, part, index, selected) {
  Object.assign(node.dataset, { part, index });
  node.classList.toggle("selected", sameSpot(selected, part, index));
  return node;
}

// A finished trick lies on the table until the next lead.
function drawSeats({ entries, followed, selected }) {
  const { names, seats, winners, turn, points, scores } = followed;
  if (!changed(byId("seats"), [entries.plays, names, seats, turn, points, scores, selected])) return;
  const start = Math.max(0, seats.length - 1 - ((seats.length - 1) % names.length));
  const winner = winners[start / names.length];
  const boxes = names.map((name, seat) => {
    const index = seats.indexOf(seat, start);
    const card = index < 0 ? element("span", "card empty") : asEntry(cardElement(entries.plays[index], "button"), "plays", index, selected);
    card.classList.toggle("gathered", winner !== undefined);
    card.classList.toggle("winning", winner === seat);
    const taken = element("span", "taken", ` ${points[seat] >= 0 ? "+" : "−"}${Math.abs(points[seat])}`);
    const score = Object.assign(element("small", "", element("i", "", "score "), String(scores[seat]), taken), { title: "The score, and the points of this hand" });
    return element("div", seat === turn ? "seat on-turn" : "seat", element("b", "", name), card, score);
  });
  byId("seats").replaceChildren(...boxes);
}

function describeSpot({ part, index }, { entries, followed }) {
  const card = cardName(entries[part][index]);
  const among = { dealt: "as dealt", passed: "as passed", received: "as received" };
  return `${card} ${among[part] ?? `in trick ${Math.floor(index / followed.names.length) + 1}`}`;
}

// The prompt's second line: what is wrong, or else the advice.
function aside({ followed, selected, refusal, advice }) {
  const refused = (text) => ({ text, kind: "refused" });
  if (refusal) return refused(refusal);
  if (selected) return refused(sameSpot(followed.problem, selected.part, selected.index) ? followed.problem.text : "");
  if (!followed.legal.length) return refused(followed.caution ?? "");
  if (!advice) return { text: "Thinking…", kind: "waiting" };
  return advice.error ? refused(advice.error) : { text: advice.short, kind: "" };
}

function drawPrompt(page) {
  const { followed, selected, news } = page;
  const { text, kind } = aside(page);
  const before = news ?? (followed.legal.length ? followed.caution : null);
  byId("turn").textContent = selected ? `Tap the right card for ${describeSpot(selected, page)}.` : `${before ?? ""} ${followed.prompt}`.trim();
  byId("turn").hidden = kind === "refused" && text.length > 80; // it needs the room, and the seats show whose turn it is
  Object.assign(byId("advice"), { textContent: text, className: kind });
}

function action(name, label, value = "", className = "") {
  const button = element("button", className, label);
  Object.assign(button.dataset, { action: name, value });
  return button;
}

function directionChoice({ direction, names }) {
  const ways = Object.keys(PASSES).filter((way) => way !== "across" || names.length === 4);
  const select = element("select", "", ...ways.map((way) => new Option(PASSES[way], way, false, way === direction)));
  select.setAttribute("aria-label", "The pass");
  return Object.assign(select, { id: "direction" });
}

function actionsFor({ entries, followed, selected, advice }) {
  const { stage, names, possible_leaders, leader } = followed;
  if (selected) {
    const later = selected.part === "plays" ? entries.plays.length - selected.index - 1 : 0;
    const needed = sameSpot(followed.problem, selected.part, selected.index);
    return [action("takeBack", later ? `Take back, with the ${later} after it` : "Take it back"), !needed && action("cancel", "Cancel")];
  }
  if (stage === "leader") return possible_leaders.map((seat) => action("lead", names[seat], seat, "primary"));
  if (stage === "over") return [followed.game_over ? action("newGame", "New game", "", "primary") : action("nextHand", "Next hand", "", "primary")];
  if (stage === "plays") {
    const canChange = possible_leaders.length > 1 && followed.seats.length < names.length;
    return [element("span", "", `Trick ${followed.winners.length + 1}`), canChange && action("changeLeader", `${names[leader]} led first: change`)];
  }
  const asAdvised = stage === "passed" && Object.assign(action("passAdvised", "I pass the ★ cards"), { disabled: !advice?.options });
  return [directionChoice(followed), asAdvised];
}

function drawActions(page) {
  const controls = actionsFor(page).filter(Boolean);
  // The advice arrives by itself, and must not close a list that is open.
  if (changed(byId("actions"), controls.map((node) => [node.textContent, node.value]))) byId("actions").replaceChildren(...controls);
  controls.forEach((node, place) => (byId("actions").children[place].disabled = node.disabled));
}

function drawCards({ entries, followed, advice, selected }) {
  const { stage, hand, legal, deck, seats } = followed;
  const gone = stage === "passed" ? entries.passed : entries.plays.slice(0, seats.length);
  const advised = selected ? [] : (advice?.options?.[0].cards ?? []);
  const shown = hand.filter((card) => !gone.includes(card));
  // A card that is gone leaves its outline, so that no other slides under the finger.
  const places = sortedHand([...hand, ...entries.plays.filter((_, index) => seats[index] === 0)]);
  if (changed(byId("hand"), places)) byId("hand").replaceChildren(...places.map((card) => element("span", "", cardElement(card, "button"))));
  for (const node of document.querySelectorAll("#deck button, #hand button")) {
    const card = Number(node.dataset.card);
    node.classList.toggle("out", !deck.includes(card));
    node.classList.toggle("held", shown.includes(card));
    node.classList.toggle("gone", gone.includes(card));
    node.classList.toggle("unplayable", !selected && legal.length > 0 && shown.includes(card) && !legal.includes(card));
    node.classList.toggle("advised", advised.includes(card) && !gone.includes(card));
    node.setAttribute("aria-pressed", stage === "dealt" ? hand.includes(card) : gone.includes(card));
  }
}

// The newest trick comes first.
function drawLog({ entries, followed, selected }) {
  if (!changed(byId("log"), [entries, followed.seats, followed.stage, selected])) return;
  const { names, seats, winners, problem, direction, leader, possible_leaders } = followed;
  const entry = (part, index, ...more) => {
    const key = asEntry(cardKey(entries[part][index], ...more), part, index, selected);
    key.classList.toggle("wrong", sameSpot(problem, part, index));
    return key;
  };
  const row = (label, keys, kind = "") => keys.length > 0 && element("div", "", element("span", "", label), element("div", `cards ${kind}`, ...keys));
  const listed = (part) => [...entries[part].keys()].sort((a, b) => inHandOrder(entries[part][a], entries[part][b])).map((index) => entry(part, index));
  const played = entries.plays.map((_, index) => {
    const key = entry("plays", index, element("small", "", names[seats[index]] ?? "?"));
    key.classList.toggle("waiting", index >= seats.length && !sameSpot(problem, "plays", index));
    key.classList.toggle("winning", index < seats.length && winners[Math.floor(index / names.length)] === seats[index]);
    return key;
  });
  const tricks = Array.from({ length: Math.ceil(played.length / names.length) }, (_, trick) =>
    row(`Trick ${trick + 1}`, played.slice(trick * names.length, (trick + 1) * names.length), "trick"),
  );
  const rows = [
    ...tricks.reverse(),
    possible_leaders.length > 1 && leader !== null && row("Leader", [action("changeLeader", names[leader], "", "key wide")]),
    direction !== "hold" && row("Received", listed("received")),
    direction !== "hold" && row("Passed", listed("passed")),
    row("Dealt", listed("dealt")),
  ];
  byId("log").replaceChildren(...rows.filter(Boolean));
}

function drawResult({ advice, followed }) {
  const known = advice?.options ? advice : null;
  byId("reasoning").textContent = known?.text ?? (followed.legal.length ? "" : "Advice comes when it is your turn.");
  Object.assign(byId("warning"), { hidden: !known?.warning, textContent: known?.warning ?? "" });
  drawOptions(byId("options"), known?.options ?? [], known?.passing);
  byId("explanation").textContent = known ? explanationOfOptions(known.agent, known.samples, known.game_at_stake) : "";
}

function drawPage(page) {
  byId("summary").textContent = `hand ${page.entries.hand_number}`;
  byId("undo").disabled = !page.earlier.length;
  for (const draw of [drawSeats, drawPrompt, drawActions, drawCards, drawLog, drawResult]) draw(page);
}
