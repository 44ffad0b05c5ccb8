// The table of an agent's values for each choice, shared by the review and the advice page.
"use strict";

const percent = (share) => `${Math.round(100 * share)}%`;
const signed = (value) => (Math.abs(value) < 0.05 ? "0.0" : `${value > 0 ? "+" : "−"}${Math.abs(value).toFixed(1)}`);

function cardsInText(cards) {
  const names = cards.map((card) => element("b", [1, 2].includes(suitOf(card)) ? "red" : "", cardName(card)));
  return element("span", "", ...names.flatMap((name) => [name, " "]));
}

function standing(option, place) {
  if (option.is_mistake) return `${option.cost.toFixed(1)} worse`;
  return place === 0 ? "best" : option.cost === 0 ? "equal" : "close";
}

function outlook({ points, moon, moon_against }) {
  const moons = [moon >= 0.05 && `own moon ${percent(moon)}`, moon_against >= 0.05 && `other's moon ${percent(moon_against)}`];
  const plain = points === null ? "" : points.toFixed(1);
  return element("span", "", plain, ...moons.filter(Boolean).map((text) => element("small", "moon", text)));
}

function drawOptions(table, options, passing) {
  const rows = options.map((option, place) => {
    const name = element("span", "", cardsInText(option.cards), Boolean(option.played) && element("small", "", passing ? "passed" : "played"));
    const within = option.value_ci[1] !== null && element("small", "", ` ± ${(option.value_ci[1] - option.value).toFixed(1)}`);
    const cells = [name, standing(option, place), element("span", "", signed(option.value), within), outlook(option)];
    return tableRow("td", passing ? cells : [...cells, percent(option.probability)], option.played ? "played" : "");
  });
  const headings = passing ? ["Pass", "Verdict", "Value", "Points"] : ["Card", "Verdict", "Value", "Points", "First thought"];
  table.replaceChildren(...(rows.length ? [tableRow("th", headings), ...rows] : []));
}

function explanationOfOptions(agent, samples, gameAtStake) {
  return (
    `${agent} played each choice out in the same ${samples} deals of the cards that the player could not see. ` +
    "Value is how many points the player ends ahead of the average player, with its 95% interval; higher is better. " +
    (gameAtStake ? "This hand can end the game, so winning it counts as 40 points. " : "") +
    "A choice is worse only if it, and every costlier one, falls clearly behind the best in those same deals; otherwise it is close. " +
    "Points is the player's own score when nobody shoots the moon. First thought is how likely the agent is to pick " +
    "the card without playing it out."
  );
}
