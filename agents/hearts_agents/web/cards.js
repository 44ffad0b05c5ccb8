// Cards and small DOM helpers. All text enters the page through textContent, so names stay text.
"use strict";

const RANKS = ["2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K", "A"];
const RANK_WORDS = { J: "jack", Q: "queen", K: "king", A: "ace" };
const SUITS = ["♣", "♦", "♥", "♠"];
const SUIT_WORDS = ["clubs", "diamonds", "hearts", "spades"];
const SUIT_ORDER = [0, 1, 3, 2]; // so that colours alternate in a hand
const AS_TEXT = "\ufe0e"; // phones would draw a bare suit as an emoji

const suitOf = (card) => Math.floor(card / 13);
const cardName = (card) => RANKS[card % 13] + SUITS[suitOf(card)] + AS_TEXT;
const inHandOrder = (a, b) => SUIT_ORDER[suitOf(a)] - SUIT_ORDER[suitOf(b)] || a - b;
const sortedHand = (cards) => [...cards].sort(inHandOrder);
const byId = (id) => document.getElementById(id);
const plural = (count, noun) => `${count} ${noun}${Math.abs(count) === 1 ? "" : "s"}`;

// Whether `node` was last drawn from other contents than these.
function changed(node, contents) {
  const before = node.drawnFrom;
  node.drawnFrom = JSON.stringify(contents);
  return node.drawnFrom !== before;
}

function element(tag, className = "", ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.filter((child) => child !== null && child !== false));
  return node;
}

function cardElement(card, tag = "span") {
  const rank = RANKS[card % 13];
  const suit = SUITS[suitOf(card)] + AS_TEXT;
  const corner = element("span", "corner", element("b", "", rank), element("i", "", suit));
  const node = element(tag, `card ${SUIT_WORDS[suitOf(card)]}`, corner, element("span", "pip", suit));
  node.dataset.card = card;
  if (tag !== "button") node.setAttribute("role", "img");
  node.setAttribute("aria-label", `${RANK_WORDS[rank] ?? rank} of ${SUIT_WORDS[suitOf(card)]}`);
  return node;
}

function tableRow(cellTag, cells, className = "") {
  return element("tr", className, ...cells.map((cell) => element(cellTag, "", cell)));
}
