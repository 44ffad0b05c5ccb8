// A Hearts player in JavaScript:  hearts eval "program:command=node train/examples/bot.js"
// It passes its highest cards, stays under the trick when it can, and throws points when it cannot follow.
const readline = require("node:readline");

const RANKS = ["2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K", "A"];
const rank = (card) => RANKS.indexOf(card.slice(0, -1));
const suit = (card) => card.slice(-1);
const danger = (card) => (card === "QS" ? 100 : rank(card) + (suit(card) === "H" ? 3 : 0));
const best = (cards, worth) => cards.reduce((one, other) => (worth(other) > worth(one) ? other : one));
const lowest = (cards) => best(cards, (card) => -danger(card));

function choose(view) {
  if (view.passing) return best(view.legal, danger);
  const trick = view.trick.map(([, card]) => card);
  if (trick.length === 0) return lowest(view.legal);
  const led = suit(trick[0]);
  if (suit(view.legal[0]) !== led) return best(view.legal, danger);
  const winning = best(trick.filter((card) => suit(card) === led), rank);
  const under = view.legal.filter((card) => rank(card) < rank(winning));
  return under.length > 0 ? best(under, danger) : lowest(view.legal);
}

readline.createInterface({ input: process.stdin }).on("line", (line) => {
  const { version, id, view } = JSON.parse(line);
  const answer = version === 1 ? { id, card: choose(view) } : { id, error: "I speak version 1." };
  console.log(JSON.stringify(answer));
});
