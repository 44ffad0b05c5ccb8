// Asking the server. A refusal is thrown with its status; an error without one means that nobody answered.
"use strict";

const NO_ANSWER = "The server is not answering. Your game is saved: start `hearts play` again.";
const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

async function ask(path, body) {
  const options = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(path, options);
  const answer = await response.json();
  if (!response.ok) throw Object.assign(new Error(answer.error), { status: response.status });
  return answer;
}
