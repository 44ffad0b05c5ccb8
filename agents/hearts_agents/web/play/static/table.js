// What mouse, touch and keyboard do at the table.
"use strict";

const HOLD_MS = { first: 450, repeat: 160 };

function chooseCard(card) {
  if (!state.your_turn) return remark(state.hand_over ? null : "It is not your turn yet.", true);
  if (state.reasons[card]) return remark(`Not ${cardName(card)}: ${state.reasons[card]}.`, true);
  if (!state.passing) return void request("play", { cards: [card] });
  if (asking) return remark("Your pass is already on its way.", true);
  if (!doing.picked.delete(card)) {
    if (doing.picked.size === PASS_SIZE) return remark("You have three already: put one back first.", true);
    doing.picked.add(card);
  }
  if (doing.remark?.warning) doing.remark = null;
  redraw();
}

async function startGame(preferences = {}) {
  await request("new_game", { preferences });
  setPaused(false);
}

async function nextHand() {
  byId("scores").close();
  if (state.game_over) return startGame();
  await request("next_hand");
  setPaused(false);
}

function proceed() {
  if (WATCHING && !state.game_over) setPaused(!doing.paused);
  else if (state.hand_over) nextHand();
  else if (doing.picked.size === PASS_SIZE) request("play", { cards: [...doing.picked] });
}

// A held key repeats faster than the server answers; those repeats are dropped, not queued.
function takeBack(action, repeated = false) {
  if (!state.can_undo || (repeated && asking)) return;
  byId("scores").close();
  setPaused(true);
  request(action);
}

async function hint() {
  if (!state.your_turn) return;
  remark("Thinking…");
  const position = positionOf(state);
  const { cards, text, revision } = await ask("/api/hint");
  const latest = await ask(API); // a hint can come with a notice, and another tab may have moved
  if (position !== positionOf(state)) return;
  if (asking) return remark(null);
  const current = latest.revision === revision;
  Object.assign(doing, { hinted: current ? cards : [], remark: current ? { text: `Hint: ${text}` } : null });
  show(latest);
}

// On the latest preferences, which another tab may have changed.
async function openSetup(forNewGame) {
  showSetup(await ask(API).catch(() => state), forNewGame);
}

function showGames(history) {
  const discard = (game) => reporting(async () => showGames(await ask("/api/discard", { game })))();
  showHistory(history, { resume: (game) => request("resume", { game }), discard });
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
    return takeBack("undo", event.repeat);
  }
  // The repeats of a held key would press whichever button gets the focus next, such as the sheet's "Next hand".
  if (event.repeat && ["enter", " ", "p"].includes(key)) return event.preventDefault();
  if (key === "p" && WATCHING && open?.id === "scores") return setPaused(!doing.paused);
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
    takeBack("undo", true);
    timer = state.can_undo ? setTimeout(again, HOLD_MS.repeat) : null;
  };
  byId("undo").onpointerdown = () => {
    repeated = false;
    timer = setTimeout(again, HOLD_MS.first);
  };
  for (const type of ["pointerup", "pointercancel", "blur"]) addEventListener(type, () => clearTimeout(timer));
  byId("undo").oncontextmenu = (event) => event.preventDefault();
  byId("undo").onclick = (event) => (repeated && event.detail ? null : takeBack("undo"));
}

const reporting = (work) => () =>
  work().catch((error) => {
    remark(error.status && error.message, true);
    if (!error.status && !away) refresh(); // which says that the server is away, until it is back
  });

function listen() {
  const clicks = {
    proceed,
    hint: reporting(hint),
    "scores-proceed": nextHand,
    "scores-pause": () => setPaused(!doing.paused),
    "open-advice": () => location.assign("/advise"),
    "open-scores": () => showScores(state),
    "open-last-trick": () => showLastTrick(state),
    "open-menu": () => openDialog("menu"),
    "open-preferences": () => openSetup(false),
    "open-new-game": () => openSetup(true),
    "open-history": reporting(async () => showGames(await ask("/api/history"))),
    "confirm-new-game": () => startGame(changedPreferences()),
    "save-preferences": () => request("preferences", { preferences: changedPreferences() }),
    "replay-hand": () => takeBack("replay_hand"),
    "switch-mode": () => location.assign(WATCHING ? "/" : "/?watch"),
  };
  for (const [id, handler] of Object.entries(clicks)) byId(id).onclick = () => void handler();
  byId("felt").onclick = (event) => {
    const card = event.target.closest("button.card");
    // The second half of a double click would land on the card that slid under the pointer.
    if (card && (state.passing || event.detail < 2)) chooseCard(Number(card.dataset.card));
  };
  addEventListener("keydown", onKey);
  addEventListener("focus", async () => {
    const asked = state;
    const latest = await ask(API).catch(() => asked);
    if (state === asked && !sending && !away && latest.revision !== state.revision) show(latest);
  });
  listenForUndo();
}

document.body.classList.toggle("watching", WATCHING);
byId("hint").hidden = WATCHING;
byId("switch-mode").textContent = WATCHING ? "Back to my game" : "Watch the agents play";
refresh().then(listen);
