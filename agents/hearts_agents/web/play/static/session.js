// The game as this tab knows it: asks the server, paces the agents' moves, and has the table drawn.
"use strict";

const API = WATCHING ? "/api/watch" : "/api/play";
const PACES = { slow: 600, normal: 300, fast: 130, instant: 0 }; // milliseconds for a card to fly
const RETRY_MS = 1000;
const POLL_MS = 50;
const SHEET_MS = 1500; // the least time to read a watched hand's scores, or to pause
// What the person is told when a request of theirs does not happen.
const REQUESTS = {
  play: "Your move was not made",
  preferences: "The preferences were not saved",
  new_game: "No new game was started",
  resume: "The game was not resumed",
  undo: "Nothing was undone",
  replay_hand: "The hand was not replayed",
  next_hand: "No new hand was dealt",
};
const AWAY = "the server is not answering";

let state = null;
let sending = null; // the request that is on its way
let asking = null; // the person's request that is on its way, or waits for an agent's move
let away = false;
let scene = 0; // counts states shown, so that an overtaken animation or timer stops
let sheetShownFor = null;
const ownNotices = new Set();
// What the page adds to the server's state. The picks, the hint and the remark last until the position changes.
const doing = {
  picked: new Set(),
  hinted: [],
  remark: null,
  gathering: null,
  arriving: false,
  paused: WATCHING && localStorage.getItem("paused") === "true",
};

const pace = () => PACES[state.preferences.speed];
const positionOf = ({ game, hand_number, plays_made, hands, trick, turn }) => JSON.stringify([game, hand_number, plays_made, hands, trick, turn]);

function redraw() {
  const remark = away ? { text: NO_ANSWER, warning: true } : doing.remark;
  if (!state) return say(remark.text, true);
  drawTable(state, { ...doing, remark });
  drawNotices([...state.notices, ...ownNotices], dismiss);
}

function remark(text, warning = false) {
  doing.remark = text ? { text, warning } : null;
  redraw();
}

function dismiss(notice) {
  if (!ownNotices.delete(notice)) ask("/api/dismiss", { notice }).catch(() => null);
  state.notices = state.notices.filter((other) => other !== notice);
  redraw();
}

function tellNotDone(action, reason) {
  const notice = `${REQUESTS[action] ?? "An agent could not move"}: ${reason}.`;
  ownNotices.add(notice);
  redraw();
  return notice;
}

function setPaused(value) {
  doing.paused = WATCHING && value;
  if (WATCHING) localStorage.setItem("paused", doing.paused);
  redraw();
}

async function latestState() {
  for (;;) {
    const latest = await ask(API).catch(() => null);
    away = !latest;
    if (latest) return latest;
    redraw();
    await sleep(RETRY_MS);
  }
}

const refresh = async () => void show(await latestState());

// Why a request that was made for `before` must not be made again for `now`, or null if it may.
function reasonToDrop(action, before, now) {
  if (action === "preferences" || action === "resume") return null; // these say all that they change
  if (now.game !== before.game) return "another game had been started";
  return action === "new_game" || positionOf(now) === positionOf(before) ? null : "the game had moved on in another tab";
}

// The server went away with a request. Nothing is sent again: by its return the person may want something else.
async function awaitServer(action, before) {
  away = true;
  const notice = action in REQUESTS && tellNotDone(action, AWAY);
  const latest = await latestState();
  const outcome = (one) => JSON.stringify([positionOf(one), one.preferences]);
  if (outcome(latest) !== outcome(before) && ownNotices.delete(notice)) {
    ownNotices.add("The server's answer was lost, but the game has changed. This is how it stands now.");
  }
  show(latest);
}

async function deliver(action, details) {
  const before = state;
  for (let current = state; ; ) {
    try {
      const next = await ask(`${API}/${action}`, { revision: current.revision, ...details });
      return void show(next, action);
    } catch (error) {
      if (error.status && error.status !== 409) return void tellNotDone(action, error.message.replace(/\.$/, ""));
      // After a 409, another tab has moved first, or the server was restarted.
      current = error.status && (await ask(API).catch(() => null));
      if (!current) return void awaitServer(action, before);
      const reason = reasonToDrop(action, before, current);
      if (!reason) continue;
      if (action in REQUESTS) tellNotDone(action, reason);
      return void show(current);
    }
  }
}

async function send(action, details = {}) {
  sending = deliver(action, details);
  await sending;
  sending = null;
}

// A request of the person's. It may wait for an agent's move, but never for an absent server or behind another of theirs.
async function request(action, details) {
  const asked = JSON.stringify([action, details]);
  if (asking === asked && action !== "undo") return; // a double click
  if (asking) {
    ownNotices.add(`${action === "undo" ? "A further undo" : "Your last click"} was not carried out: the server was still busy with the one before.`);
    return redraw();
  }
  asking = asked;
  ownNotices.clear();
  while (sending) await sending;
  if (away) tellNotDone(action, AWAY);
  else await send(action, details);
  asking = null;
}

async function show(next, action) {
  const mine = ++scene;
  // Resolves to whether this state is still the one shown. A pause stops the story where it is.
  const wait = async (milliseconds, held = () => false) => {
    await sleep(milliseconds);
    while (mine === scene && (doing.paused || held())) await sleep(POLL_MS);
    return mine === scene;
  };
  const busy = (dialogs) => () => sending || asking || away || document.querySelector(dialogs);
  doing.arriving = ["play", "advance"].includes(action) && next.plays_made > state.plays_made;
  if (!state || positionOf(next) !== positionOf(state)) Object.assign(doing, { picked: new Set(), hinted: [], remark: null });
  if (!next.hand_over && sheetShownFor) {
    byId("scores").close();
    sheetShownFor = null;
  }
  const finishedTrick = next.last_trick && !next.trick.length;
  doing.gathering = finishedTrick && (doing.arriving || (doing.paused && !next.hand_over)) ? "lying" : null;
  state = next;
  document.body.style.setProperty("--pace", `${pace()}ms`);
  redraw();
  for (const [beats, then] of doing.gathering ? [[3.5, "leaving"], [1, null]] : []) {
    if (!(await wait(beats * pace()))) return;
    doing.gathering = then;
    redraw();
  }
  if (state.hand_over) {
    // The sheet waits for a dialog that the person is using, and opens by itself only once.
    while (mine === scene && document.querySelector("dialog[open]:not(#scores)")) await sleep(POLL_MS);
    if (mine !== scene) return;
    if (sheetShownFor !== positionOf(state)) showScores(state);
    sheetShownFor = positionOf(state);
    if (!WATCHING || state.game_over) return;
    if (await wait(Math.max(SHEET_MS, 14 * pace()), busy("dialog[open]:not(#scores)"))) send("next_hand");
  } else if (!state.your_turn) {
    if (await wait((state.passing ? 0.7 : 1.6) * pace(), busy("dialog[open]"))) send("advance");
  }
}
