const review = JSON.parse(byId("review").textContent);
const MOST_LISTED = 10;
const seatName = (seat) => `${review.players[seat]} (seat ${seat})`;
const currentSteps = () => review.hands[byId("hand").value].steps;
const moment = (step) => (step.decision.passing ? "the pass" : `trick ${step.trick_number}`);

function seatElement(step, seat) {
  const { decision } = step;
  const onTurn = decision?.seat === seat;
  const cards = [...sortedHand(step.hands[seat]), ...step.passed[seat]].map((card) => {
    const node = cardElement(card);
    const outgoing = step.passed[seat].includes(card);
    node.classList.toggle("outgoing", outgoing);
    node.classList.toggle("played", onTurn && card === decision.played);
    node.classList.toggle("dimmed", onTurn && !outgoing && !decision.options.some((option) => option.card === card));
    return element("span", "", node);
  });
  const inTrick = step.trick.filter(([player]) => player === seat).map(([, card]) => cardElement(card));
  for (const node of inTrick) node.classList.toggle("dimmed", step.trick_is_over);
  return element(
    "div",
    onTurn ? "seat on-turn" : "seat",
    element("span", "", `${seatName(seat)} · points ${step.points[seat]} · score ${step.scores[seat]}`),
    element("span", "centred", seat === 0 && step.trick.length ? (step.trick_is_over ? "last trick" : "trick") : ""),
    element("div", "row", ...cards),
    element("div", "row centred", ...inTrick),
  );
}

function optionRow(option, decision) {
  const played = option.card === decision.played;
  const name = element("b", [1, 2].includes(suitOf(option.card)) ? "red" : "", cardName(option.card));
  const label = element("span", "", name, played && element("small", "", decision.passing ? " passed" : " played"));
  const bar = Object.assign(element("meter"), { value: option.probability });
  const share = element("span", "", bar, `${(100 * option.probability).toFixed(1)}%`);
  return tableRow("td", [label, share, option.points.toFixed(1)], played ? "played" : "");
}

function verdict({ options, cost, best, estimate }) {
  let text = options.length === 1 ? "There was no choice." : "The reviewer agrees.";
  if (cost !== null) {
    const effect = `${Math.abs(cost).toFixed(1)} points ${cost >= 0 ? "better" : "worse"}`;
    text = `The reviewer prefers ${cardName(best)}, which the play-outs rate ${effect}.`;
  }
  return estimate === null ? text : `${text} Its own estimate for this seat is ${estimate.toFixed(1)} points.`;
}

function show(hand, move) {
  byId("hand").value = hand;
  const steps = currentSteps();
  move = Math.max(0, Math.min(steps.length - 1, move));
  Object.assign(byId("move"), { max: steps.length - 1, value: move });
  const step = steps[move];
  const { decision } = step;
  byId("table").replaceChildren(...review.players.map((_, seat) => seatElement(step, seat)));
  byId("headline").textContent = decision
    ? `Move ${move + 1}, ${moment(step)}: ${seatName(decision.seat)}`
    : "End of the hand's record";
  byId("verdict").textContent = decision ? verdict(decision) : `Points: ${step.points.join(", ")}.`;
  const options = decision ? [...decision.options].sort((a, b) => b.probability - a.probability || a.points - b.points) : [];
  byId("options").replaceChildren(
    ...(decision ? [tableRow("th", ["Card", "Reviewer's probability", "Expected points"])] : []),
    ...options.map((option) => optionRow(option, decision)),
  );
}

function listCostliest() {
  const whose = Number(byId("whose").value);
  const found = review.hands
    .flatMap(({ steps }, hand) => steps.map((step, move) => ({ step, hand, move, ...step.decision })))
    .filter(({ cost, seat }) => cost > 0 && (whose < 0 || seat === whose))
    .sort((a, b) => b.cost - a.cost);
  const items = found.slice(0, MOST_LISTED).map(({ step, hand, move, seat, played, best, cost }) => {
    const choice = `${cardName(played)} instead of ${cardName(best)}`;
    const link = element("button", "", `${cost.toFixed(1)} points: hand ${hand + 1}, ${moment(step)}, ${seatName(seat)}, ${choice}`);
    link.onclick = () => {
      show(hand, move);
      scrollTo(0, 0);
    };
    return element("li", "", link);
  });
  byId("costliest").replaceChildren(...(items.length ? items : ["None that cost points."]));
}

function stepBy(change) {
  const hand = Number(byId("hand").value);
  const move = Number(byId("move").value) + change;
  if (move < 0 && hand > 0) show(hand - 1, Infinity);
  else if (move >= currentSteps().length && hand + 1 < review.hands.length) show(hand + 1, 0);
  else show(hand, move);
}

byId("hand").append(...review.hands.map(({ direction }, hand) => new Option(`Hand ${hand + 1} (${direction})`, hand)));
byId("whose").append(new Option("all seats", -1), ...review.players.map((_, seat) => new Option(seatName(seat), seat)));
byId("hand").onchange = () => show(byId("hand").value, 0);
byId("move").oninput = () => show(byId("hand").value, Number(byId("move").value));
byId("whose").onchange = listCostliest;
byId("back").onclick = () => stepBy(-1);
byId("forward").onclick = () => stepBy(1);
addEventListener("keydown", (event) => {
  const change = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (change && !event.altKey && !event.target.matches("input, select")) stepBy(change);
});
show(0, 0);
listCostliest();
