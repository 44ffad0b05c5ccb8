const review = JSON.parse(byId("review").textContent);
const MOST_LISTED = 10;
const moment = (step) => (step.decision.passing ? "the pass" : `trick ${step.trick_number}`);
const names = (cards) => cards.map(cardName).join(" ");
const steps = review.hands.flatMap((hand, number) => hand.steps.map((step, move) => ({ ...step, hand: number, move })));
let shown = 0;

function seatElement(step, seat) {
  const { decision } = step;
  const onTurn = decision?.seat === seat;
  const cards = [...sortedHand(step.hands[seat]), ...step.passed[seat]].map((card) => {
    const node = cardElement(card);
    node.classList.toggle("outgoing", step.passed[seat].includes(card));
    node.classList.toggle("played", onTurn && decision.cards.includes(card));
    node.classList.toggle("dimmed", onTurn && !decision.legal.includes(card));
    return element("span", "", node);
  });
  const inTrick = step.trick.filter(([player]) => player === seat).map(([, card]) => cardElement(card));
  for (const node of inTrick) node.classList.toggle("dimmed", step.trick_is_over);
  const facts = [review.names[seat], `points ${step.points[seat]}`, `score ${step.scores[seat]}`];
  if (step.received[seat].length) facts.push(`received ${names(step.received[seat])}`);
  const led = step.trick[0]?.[0] === seat;
  return element(
    "div",
    onTurn ? "seat on-turn" : "seat",
    element("span", "", facts.join(" · ")),
    element("span", "centred", led ? (step.trick_is_over ? "led last" : "led") : ""),
    element("div", "row", ...cards),
    element("div", "row centred", ...inTrick),
  );
}

function headline({ decision, hand, trick, trick_is_over, trick_number }) {
  if (!decision) return `End of hand ${hand + 1}`;
  const deed = decision.passing ? "passed" : trick.length && !trick_is_over ? "played" : "led";
  return `${decision.passing ? "The pass" : `Trick ${trick_number}`}: ${review.names[decision.seat]} ${deed} ${names(decision.cards)}`;
}

function show(index) {
  shown = Math.max(0, Math.min(steps.length - 1, index));
  const step = steps[shown];
  const { decision } = step;
  byId("hand").value = step.hand;
  Object.assign(byId("move"), { max: review.hands[step.hand].steps.length - 1, value: step.move });
  byId("table").replaceChildren(...review.names.map((_, seat) => seatElement(step, seat)));
  byId("headline").textContent = headline(step);
  byId("move").setAttribute("aria-valuetext", headline(step));
  byId("verdict").textContent = decision?.verdict ?? step.ending;
  byId("verdict").classList.toggle("mistake", Boolean(decision?.mistake));
  drawOptions(byId("options"), decision?.options ?? [], decision?.passing);
  byId("explanation").textContent = decision?.options.length ? explanationOfOptions(review.agent, review.samples, decision.game_at_stake) : "";
}

function chosenMistakes() {
  const whose = Number(byId("whose").value);
  return steps
    .filter(({ decision }) => decision?.mistake && (whose < 0 || decision.seat === whose))
    .sort((a, b) => b.decision.mistake.cost - a.decision.mistake.cost);
}

function listMistakes() {
  const found = chosenMistakes();
  const items = found.slice(0, MOST_LISTED).map((step) => {
    const { cost, wrong, right } = step.decision.mistake;
    const where = `hand ${step.hand + 1}, ${moment(step)}, ${review.names[step.decision.seat]}`;
    const link = element("button", "", `${cost.toFixed(1)} points: ${where}, ${names(wrong)} instead of ${names(right)}`);
    link.onclick = () => {
      show(steps.indexOf(step));
      scrollTo(0, 0);
    };
    return element("li", "", link);
  });
  byId("costliest").replaceChildren(...items);
  const more = found.length - items.length;
  byId("more").textContent = found.length ? (more ? `And ${more} smaller.` : "") : "No clear mistake.";
}

const startOfHand = () => steps.findIndex((step) => step.hand === Number(byId("hand").value));

byId("hand").append(...review.hands.map(({ direction }, hand) => new Option(`Hand ${hand + 1} (${direction})`, hand)));
byId("whose").append(new Option("everyone", -1), ...review.names.map((name, seat) => new Option(name, seat)));
byId("whose").value = review.seat ?? -1;
byId("whose").hidden = review.only !== null;
byId("hand").onchange = () => show(startOfHand());
byId("move").oninput = () => show(startOfHand() + Number(byId("move").value));
byId("whose").onchange = listMistakes;
byId("back").onclick = () => show(shown - 1);
byId("forward").onclick = () => show(shown + 1);
addEventListener("keydown", (event) => {
  const change = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!change || event.altKey || event.metaKey) return;
  event.preventDefault(); // a select or the slider that has the focus would move by itself
  show(shown + change);
});
if (review.move !== null) show(steps.findLastIndex((step) => step.moves_before <= review.move));
else show(review.seat === null ? 0 : steps.indexOf(chosenMistakes()[0]));
listMistakes();
