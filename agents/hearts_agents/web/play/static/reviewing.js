// Shows how far a review has got, and opens it when it is done.
"use strict";

const POLL_MS = 400;

async function follow(name) {
  for (;;) {
    const { progress, done, agent } = await ask(`/api/review/${name}`);
    if (done) return location.replace(`/review/${name}`);
    byId("progress").value = progress;
    byId("status").textContent = `${agent} is playing out every choice of every player: ${Math.round(100 * progress)}% done.`;
    await sleep(POLL_MS);
  }
}

follow(location.pathname.split("/").at(-1)).catch((error) => {
  byId("progress").hidden = true;
  byId("status").textContent = error.status ? error.message : NO_ANSWER;
});
