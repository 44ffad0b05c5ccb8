// Talks to the server, paces the agents' moves, and handles mouse, touch and keyboard.
"use strict";

const API = WATCHING ? "/api/watch" : "/api/play";
const PACES = { slow: 600, normal: 300, fast: 130, instant: 0 }; // milliseconds for a card to fly
const RETRY_MS = 1500;
const POLL_MS = 50;
const SHEET_MS = 1500; // the least time to read a watched hand's scores, or to pause
// What the person is told when a request of theirs does not happen.
const REQUESTS = {
  play: "Your move was not made",
  preferences: "The preferences were not saved",
  new_game: "No new game was started",
  undo: "Nothing was undone",
  replay_hand: "The hand was not replayed",
};
const HOLD_MS = { first: 450, repeat: 160 };

let state = null;
let sending = false;
let paused = WATCHING && localStorage.getItem("paused") === "true";
let scene = 0; // counts states shown, so that an overtaken animation or timer stops
let hinted = null; // with the position that it is for
let sheetShownFor = null;
const chosen = new Set();
const ownNotices = new Set();

const pace = () => PACES[state.preferences.speed];
const positionOf = ({ game, hand_number, plays_made, hands, trick, turn }) => JSON.stringify([game, hand_number, plays_made, hands, trick, turn]);
const otherDialog = () => document.querySelector("dialog[open]:not(#scores)");

function redraw() {
  drawTable(state, chosen, paused);
  drawNotices([...state.notices, ...ownNotices], dismiss);
  if (hinted?.position === positionOf(state)) drawHint(hinted);
}

function dismiss(notice) {
  if (!ownNotices.delete(notice)) ask("/api/dismiss", { notice }).catch(() => null);
  state.notices = state.notices.filter((other) => other !== notice);
  redraw();
}

function setPaused(value) {
  paused = WATCHING && value;
  if (WATCHING) localStorage.setItem("paused", paused);
}

async function latestState() {
  for (;;) {
    try {
      return await ask(API);
    } catch {
      say(NO_ANSWER, true);
      await sleep(RETRY_MS);
    }
  }
}

const refresh = async () => void show(await latestState());

// Why a request that was made for `before` must not be made again for `now`, or null if it may.
function reasonToDrop(action, before, now) {
  if (action === "preferences") return null;
  if (now.game !== before.game) return "another game had been started";
  return action === "new_game" || positionOf(now) === positionOf(before) ? null : "the game had moved on in another tab";
}

async function send(action, details = {}) {
  if (sending) return;
  sending = true;
  const before = state;
  try {
    for (let current = state; ; ) {
      try {
        const next = await ask(`${API}/${action}`, { revision: current.revision, ...details });
        if (action in REQUESTS) ownNotices.clear();
        return void show(next, action);
      } catch (error) {
        const refused = error.status && error.status !== 409;
        if (!refused) current = await latestState(); // another tab moved first, or the server was restarted
        // A card that was chosen while the server was away may be minutes old, so the person chooses again.
        const away = !error.status && action === "play" && !before.passing && "the server was not answering";
        const reason = refused ? error.message.replace(/\.$/, "") : reasonToDrop(action, before, current) || away;
        if (!reason) continue;
        if (refused || action in REQUESTS) ownNotices.add(`${REQUESTS[action] ?? "An agent could not move"}: ${reason}.`);
        return void (refused ? redraw() : show(current));
      }
    }
  } finally {
    sending = false;
  }
}

// For a command that the person must not lose just because an agent's move is on its way.
async function sendWhenFree(action, details) {
  while (sending) await sleep(10);
  await send(action, details);
}

async function show(next, action) {
  const cardPlayed = ["play", "advance"].includes(action) && next.plays_made > state.plays_made;
  const mine = ++scene;
  const wait = async (beats) => {
    await sleep(beats * pace());
    return mine === scene;
  };
  if (!state || positionOf(next) !== positionOf(state)) chosen.clear();
  if (!next.hand_over) sheetShownFor = null;
  state = next;
  document.body.style.setProperty("--pace", `${pace()}ms`);
  redraw();
  if (cardPlayed && !state.trick.length) {
    const { plays, winner } = state.last_trick;
    drawTrick(plays, { arriving: true, winner });
    say(`${SEAT_NAMES[winner]} ${isYou(winner) ? "take" : "takes"} the trick.`);
    if (!(await wait(3.5))) return;
    byId("trick").classList.add("leaving", `from-${winner}`);
    if (!(await wait(1))) return;
    redraw();
  }
  drawTrick(state.trick, { arriving: cardPlayed });
  if (state.hand_over) {
    // The sheet waits for a dialog that the person is using, and opens by itself only once.
    while (otherDialog()) {
      await sleep(POLL_MS);
      if (mine !== scene) return;
    }
    if (sheetShownFor !== positionOf(state)) showScores(state, paused);
    sheetShownFor = positionOf(state);
    if (!WATCHING || state.game_over) return;
    do {
      await sleep(Math.max(SHEET_MS, 14 * pace()));
      if (mine !== scene || paused) return;
    } while (otherDialog());
    nextHand();
  } else if (!state.your_turn) {
    // The agents wait while a dialog is open.
    do {
      if (!(await wait(state.passing ? 0.7 : 1.6))) return;
    } while (sending || document.querySelector("dialog[open]"));
    if (!paused) send("advance");
  }
}

function chooseCard(card) {
  if (!state.your_turn) return;
  if (state.reasons[card]) return say(`Not ${cardName(card)}: ${state.reasons[card]}.`, true);
  if (!state.passing) return void send("play", { cards: [card] });
  if (!chosen.delete(card)) {
    if (chosen.size === PASS_SIZE) return say("You have three already: put one back first.", true);
    chosen.add(card);
  }
  redraw();
}

function startGame() {
  setPaused(false);
  sendWhenFree("new_game");
}

function nextHand() {
  byId("scores").close();
  if (state.game_over) return startGame();
  setPaused(false);
  send("next_hand");
}

function togglePause() {
  setPaused(!paused);
  if (state.hand_over && !paused) nextHand();
  else show(state);
}

function proceed() {
  if (WATCHING && !state.game_over) togglePause();
  else if (state.hand_over) nextHand();
  else if (chosen.size === PASS_SIZE) send("play", { cards: [...chosen] });
}

// A held key repeats faster than the server answers; those repeats are dropped, not queued.
function undo(repeated = false) {
  if (!state.can_undo || (repeated && sending)) return;
  byId("scores").close();
  setPaused(true);
  sendWhenFree("undo");
}

async function hint() {
  if (!state.your_turn) return;
  say("Thinking…");
  const position = positionOf(state);
  const { cards, agent, text, revision } = await ask("/api/hint");
  if (position !== positionOf(state)) return;
  const latest = await ask(API); // a hint can come with a notice, and the server may have been restarted
  if (position !== positionOf(state)) return;
  if (latest.revision === revision && positionOf(latest) === position) {
    hinted = { position, cards, text: `${agent} would ${text[0].toLowerCase()}${text.slice(1)}` };
    if (state.legal.length === 1) hinted.text = text;
    if (state.passing) {
      chosen.clear();
      cards.forEach((card) => chosen.add(card));
    }
  }
  show(latest);
}

function moveFocus(direction) {
  const cards = handCards();
  const from = cards.indexOf(document.activeElement);
  const inOrder = from < 0 ? cards : [...cards.slice(from + 1), ...cards.slice(0, from)];
  if (direction < 0) inOrder.reverse();
  (inOrder.find((card) => !card.classList.contains("illegal")) ?? cards[from])?.focus();
}

function onKey(event) {
  const open = document.querySelector("dialog[open]");
  const key = event.key.toLowerCase();
  if ((event.ctrlKey || event.metaKey) && key === "z" && !event.shiftKey && (!open || open.id === "scores")) {
    event.preventDefault();
    return undo(event.repeat);
  }
  // The repeats of a held key would press whichever button gets the focus next, such as the sheet's "Next hand".
  if (event.repeat && ["enter", " ", "p"].includes(key)) return event.preventDefault();
  if (key === "p" && WATCHING && open?.id === "scores") return byId("scores-pause").hidden || byId("scores-pause").click();
  if (open || event.ctrlKey || event.metaKey || event.altKey) return;
  const button = { h: "hint", l: "open-last-trick", s: "open-scores", p: "proceed" }[key];
  if (button) byId(button).click();
  else if (key === "arrowleft" || key === "arrowright") moveFocus(key === "arrowleft" ? -1 : 1);
}

// The button repeats while it is held, as the key does.
function listenForUndo() {
  let timer = null;
  let repeated = false;
  const again = () => {
    repeated = true;
    undo(true);
    timer = state.can_undo ? setTimeout(again, HOLD_MS.repeat) : null;
  };
  byId("undo").onpointerdown = () => {
    repeated = false;
    timer = setTimeout(again, HOLD_MS.first);
  };
  for (const type of ["pointerup", "pointercancel", "blur"]) addEventListener(type, () => clearTimeout(timer));
  byId("undo").oncontextmenu = (event) => event.preventDefault();
  byId("undo").onclick = (event) => (repeated && event.detail ? null : undo());
}

function listen() {
  const reporting = (work) => () => work().catch((error) => say(error.status ? error.message : NO_ANSWER, true));
  const clicks = {
    proceed,
    hint: reporting(hint),
    "scores-proceed": nextHand,
    "scores-pause": togglePause,
    "open-advice": () => location.assign("/advise"),
    "open-scores": () => showScores(state, paused),
    "open-last-trick": () => showLastTrick(state),
    "open-menu": () => openDialog("menu"),
    "open-preferences": () => showPreferences(state),
    "open-history": reporting(async () => showHistory(await ask("/api/history"))),
    "open-new-game": () => (state.game_over ? startGame() : openDialog("new-game")),
    "confirm-new-game": startGame,
    "replay-hand": () => sendWhenFree("replay_hand"),
    "save-preferences": () => sendWhenFree("preferences", { preferences: chosenPreferences() }),
    "switch-mode": () => location.assign(WATCHING ? "/" : "/?watch"),
  };
  for (const [id, handler] of Object.entries(clicks)) byId(id).onclick = () => void handler();
  byId("seat-0").onclick = (event) => {
    const card = event.target.closest("button.card");
    // The second half of a double click would land on the card that slid under the pointer.
    if (card && (state.passing || event.detail < 2)) chooseCard(Number(card.dataset.card));
  };
  addEventListener("keydown", onKey);
  addEventListener("focus", async () => {
    const latest = await ask(API).catch(() => state);
    if (!sending && state.your_turn && latest.revision !== state.revision) refresh();
  });
  listenForUndo();
}

document.body.classList.toggle("watching", WATCHING);
byId("hint").hidden = WATCHING;
byId("switch-mode").textContent = WATCHING ? "Back to my game" : "Watch four agents play";
refresh().then(listen);
