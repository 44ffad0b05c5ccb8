// Turns taps into entries. The server says what follows from them, and the browser keeps them.
"use strict";

const STORED = "hearts-advice";
const UNDO_STEPS = 200;
const CALM_MS = 150; // someone who is catching up on many cards needs no advice on each
const NO_CARDS = { direction: null, dealt: [], passed: [], received: [], leader: null, plays: [] };
const FRESH = { version: 1, rules: "standard", agent: "champion", names: [], hand_number: 1, scores: null, ...NO_CARDS };
const NOT_ENTERED = "That was not entered: the server is not answering. Start `hearts play` again.";

// `selected` is the entry that the next card replaces, as its part and index.
const page = { entries: FRESH, earlier: [], followed: null, selected: null, news: null, refusal: null, advice: null };
let choices = null;
let queue = Promise.resolve();
let unanswered = 0;
let advising = false;

// Taps are handled one at a time and in order, however fast they come.
function inTurn(work) {
  unanswered += 1;
  queue = queue
    .then(work)
    .catch((error) => refuse(error.status ? error.message : NOT_ENTERED))
    .finally(() => (unanswered -= 1));
}

function refuse(text) {
  page.refusal = text;
  Object.assign(byId("refusal"), { hidden: false, textContent: text });
  if (page.followed) drawPage(page);
  else byId("turn").textContent = text;
}

// What the advice depends on. The pass is advised as a whole, so picking its cards changes nothing.
const question = ({ entries, followed }) => (followed?.legal.length ? JSON.stringify({ ...entries, names: [], ...(followed.stage === "passed" && { passed: [] }) }) : null);

async function keepAdviceUpToDate() {
  if (advising) return;
  advising = true;
  for (let asked; (asked = question(page)) && !page.advice; ) {
    await sleep(CALM_MS);
    if (asked !== question(page)) continue;
    const advice = await ask("/api/advise", JSON.parse(asked)).catch((error) => ({ error: error.status ? error.message : NO_ANSWER }));
    if (asked === question(page)) drawPage(Object.assign(page, { advice }));
  }
  advising = false;
}

function show(entries, earlier, followed, news = null) {
  const same = question({ entries, followed }) === question(page) && !page.advice?.error;
  Object.assign(page, { entries, earlier, followed, news, refusal: null, selected: followed.problem, advice: same ? page.advice : null });
  drawPage(page);
  keepAdviceUpToDate();
}

function keep(entries, earlier, followed, news) {
  show(entries, earlier, followed, news);
  localStorage.setItem(STORED, JSON.stringify({ entries, earlier }));
}

// A card that is impossible at `spot` is refused. One that makes a later card impossible is taken, and that one is selected.
async function change(changes, { spot = null, news = null } = {}) {
  const entries = { ...page.entries, ...changes };
  const followed = await ask("/api/follow", entries);
  if (spot && sameSpot(followed.problem, spot.part, spot.index)) return refuse(followed.problem.text);
  keep(entries, [...page.earlier, page.entries].slice(-UNDO_STEPS), followed, news);
}

function select(spot) {
  drawPage(Object.assign(page, { selected: spot ?? page.followed.problem, refusal: null }));
}

// The plays after a play depend on it, and go with it.
function takeBack({ part, index }) {
  const cards = page.entries[part];
  if (part !== "plays") return change({ [part]: cards.toSpliced(index, 1) });
  const later = cards.length > index + 1 ? " and the cards after it" : "";
  return change({ plays: cards.slice(0, index) }, { news: `Took back ${cardName(cards[index])}${later}.` });
}

function tapCard(card) {
  const { entries, followed, selected } = page;
  if (selected) {
    const { part, index } = selected;
    if (entries[part][index] === card) return select(null);
    if (part !== "plays" && entries[part].includes(card)) return refuse(`${cardName(card)} is there already.`);
    return change({ [part]: entries[part].with(index, card) }, { spot: selected });
  }
  if (followed.stage === "leader") return refuse("Say first who leads.");
  const part = followed.stage === "over" ? "plays" : followed.stage;
  const index = entries[part].indexOf(card);
  // A second tap takes a card out again. Of the plays only the last goes so easily: for another, the reason is shown.
  if (index >= 0 && (part !== "plays" || index === entries.plays.length - 1)) return takeBack({ part, index });
  if (followed.stage === "over") return select({ part, index });
  return change({ [part]: [...entries[part], card] }, { spot: { part, index: entries[part].length } });
}

// The pass goes on from this hand's, even if the person had to correct that.
function nextHand({ entries, followed }) {
  const cycle = followed.rules.pass_cycle;
  const direction = entries.direction && cycle[(cycle.indexOf(entries.direction) + 1) % cycle.length];
  const scores = followed.scores.map((score, seat) => score + followed.points[seat]);
  return { ...NO_CARDS, direction, scores, hand_number: entries.hand_number + 1 };
}

const NEW_GAME = { ...NO_CARDS, scores: null, hand_number: 1 };
const ACTIONS = {
  takeBack: () => page.selected && takeBack(page.selected),
  cancel: () => select(null),
  lead: (seat) => change({ leader: Number(seat) }),
  changeLeader: () => change({ leader: null }),
  passAdvised: () => page.followed.stage === "passed" && page.advice?.options && change({ passed: page.advice.options[0].cards }),
  nextHand: () => page.followed.stage === "over" && change(nextHand(page)),
  newGame: () => page.followed.stage === "over" && change(NEW_GAME),
};

async function undo() {
  const entries = page.earlier.at(-1);
  if (entries) keep(entries, page.earlier.slice(0, -1), await ask("/api/follow", entries));
}

async function saveSettings(then) {
  const settings = chosenSettings();
  const otherTable = settings.rules.players !== page.followed.names.length;
  const entries = { ...page.entries, ...(otherTable && NEW_GAME), ...settings };
  const followed = await ask("/api/follow", entries);
  await change({ ...entries, ...{ save: {}, next: nextHand({ entries, followed }), new: NEW_GAME }[then] });
  byId("settings").close();
}

// What is stored but cannot be read stays in the browser until the person enters something.
async function restore() {
  choices ??= await ask("/api/choices");
  try {
    const { entries, earlier } = JSON.parse(localStorage.getItem(STORED)) ?? { entries: FRESH, earlier: [] };
    const known = { ...FRESH, ...entries, agent: choices.agents.includes(entries.agent) ? entries.agent : FRESH.agent };
    show(known, [...earlier], await ask("/api/follow", known));
  } catch (error) {
    show(FRESH, [], await ask("/api/follow", FRESH));
    refuse(`The stored game could not be read. ${error.message}`);
  }
}

function onTap({ target }) {
  const { card, part, index, action: name, value } = target.closest("button")?.dataset ?? {};
  if (!page.followed) return;
  if (name) inTurn(() => ACTIONS[name](value));
  else if (part) inTurn(() => index in page.entries[part] && select(sameSpot(page.selected, part, Number(index)) ? null : { part, index: Number(index) }));
  else if (card) inTurn(() => tapCard(Number(card)));
  if ((name || part) && !byId("board").contains(target)) byId("board").scrollIntoView({ block: "nearest" });
}

byId("deck").append(...SUIT_ORDER.flatMap((suit) => RANKS.map((_, rank) => cardKey(13 * suit + rank))));
document.querySelector("main").onclick = onTap;
byId("actions").onchange = ({ target: { value } }) => inTurn(() => change({ direction: value }));
byId("undo").onclick = () => inTurn(undo);
byId("open-settings").onclick = () => inTurn(() => showSettings(page, choices));
byId("cancel-settings").onclick = () => byId("settings").close();
byId("settings").onsubmit = (event) => {
  event.preventDefault();
  inTurn(() => byId("settings").open && saveSettings(event.submitter.value));
};
addEventListener("keydown", (event) => {
  if (!(event.ctrlKey || event.metaKey) || event.key !== "z" || byId("settings").open) return;
  event.preventDefault();
  inTurn(undo);
});
addEventListener("storage", ({ key }) => key === STORED && inTurn(restore)); // another tab has entered something
inTurn(restore);
