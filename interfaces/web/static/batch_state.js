// The page's one channel for the state of the batch on show. Every tab listens here, and one
// request runs at a time, so a slow reply can never land after a newer one.

async function ask(batch, path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" } };
  let response;
  try {
    const options = body === undefined ? {} : { ...post, body: JSON.stringify(body) };
    response = await fetch(`batches/${batch}/${path}`, options);
  } catch {
    throw new Error("Tactful is not answering. Start it again on the same port.");
  }
  const answer = await response.json().catch(() => null);
  if (!response.ok) throw new Error(answer?.problem ?? "Something went wrong inside Tactful.");
  return answer;
}

// Runs one at a time. A call made meanwhile is run once, afterwards.
function lastCallWins(work, rest = 0) {
  let running = false;
  let again = false;
  return async () => {
    again = true;
    if (running) return;
    running = true;
    while (again) {
      again = false;
      await work();
      await new Promise((resolve) => setTimeout(resolve, rest));
    }
    running = false;
  };
}

class BatchState {
  id = "";
  latest = null; // Until the server has first answered for this batch.
  problem = "";
  saved = Promise.resolve(); // Settles once the server has every change made on this page.
  #listeners = [];
  #timer;

  listen(listener) {
    this.#listeners.push(listener);
    listener();
  }

  show(id) {
    if (id !== this.id) {
      Object.assign(this, { id, latest: null, problem: "" });
      this.#tell();
    }
    this.refresh();
  }

  refresh = lastCallWins(async () => {
    clearTimeout(this.#timer);
    const id = this.id;
    if (!id) return;
    const answer = await ask(id, "state").then(
      (latest) => ({ latest, problem: "" }),
      (error) => ({ problem: error.message }),
    );
    if (id !== this.id) return;
    Object.assign(this, answer);
    this.#timer = setTimeout(this.refresh, this.latest?.phase === "running" ? 700 : 2000);
    this.#tell();
  });

  #tell() {
    for (const listener of this.#listeners) listener();
  }
}

const batchState = new BatchState();
