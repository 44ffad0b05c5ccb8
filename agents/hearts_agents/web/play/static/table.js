// Talks to the server, paces the agents' moves, and handles mouse, touch and keyboard.
"use strict";

const API = WATCHING ? "/api/watch" : "/api/play";
const PACES = { slow: 600, normal: 300, fast: 130, instant: 0 }; // milliseconds for a card to fly
const RETRY_MS = 1500;
const HOLD_MS = { first: 450, repeat: 160 };

let state = null;
let sending = false;
let paused = false;
let scene = 0; // counts states shown, so that an overtaken animation or timer stops
const chosen = new Set();

const pace = () => PACES[state.preferences.speed];
const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
const redraw = () => drawTable(state, chosen, paused);

async function ask(path, body) {
  const options = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(path, options);
  const answer = await response.json();
  if (!response.ok) throw Object.assign(new Error(answer.error), { status: response.status });
  return answer;
}

async function refresh() {
  for (;;) {
    try {
      return void show(await ask(API));
    } catch {
      say("The server is not answering. Your game is saved: start `hearts play` again.", true);
      await sleep(RETRY_MS);
    }
  }
}

async function send(action, details = {}) {
  if (sending) return;
  sending = true;
  try {
    show(await ask(`${API}/${action}`, { revision: state.revision, ...details }), action);
  } catch (error) {
    if (error.status && error.status !== 409) say(error.message, true);
    else await refresh(); // another tab moved first, or the server went away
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
  if (action !== "preferences") chosen.clear();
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
  if (state.hand_over && action !== "preferences") {
    showScores(state);
    if (WATCHING && !state.game_over && (await wait(14)) && !paused && byId("scores").open) proceed();
  } else if (!state.hand_over && !state.your_turn) {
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
  paused = false;
  sendWhenFree("new_game");
}

function proceed() {
  byId("scores").close();
  if (state.game_over) startGame();
  else if (state.hand_over) send("next_hand");
  else if (WATCHING) {
    paused = !paused;
    show(state);
  } else if (chosen.size === PASS_SIZE) send("play", { cards: [...chosen] });
}

// A held key repeats faster than the server answers; those repeats are dropped, not queued.
function undo(repeated = false) {
  if (!state.can_undo || (repeated && sending)) return;
  byId("scores").close();
  paused = WATCHING;
  sendWhenFree("undo");
}

async function hint() {
  if (!state.your_turn) return;
  say("Thinking…");
  const { cards, agent, revision } = await ask("/api/hint");
  if (revision !== state.revision) return refresh();
  if (state.passing) {
    chosen.clear();
    cards.forEach((card) => chosen.add(card));
  }
  redraw();
  for (const node of handCards()) node.classList.toggle("hinted", cards.includes(Number(node.dataset.card)));
  say(`${agent} would ${state.passing ? "pass" : "play"} ${cards.map(cardName).join(" ")}.`);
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
  const reporting = (work) => () => work().catch((error) => say(error.message, true));
  const clicks = {
    proceed,
    hint: reporting(hint),
    "scores-proceed": proceed,
    "open-scores": () => showScores(state),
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
