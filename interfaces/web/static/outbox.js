// Carries a reviewer's changes to the server in order, and keeps each until it is acknowledged.
// A change names its row and has a token of its own, so sending it again is safe.

class Outbox {
  waiting = [];
  problem = "";

  // `gather` adds any work in hand, when the page is about to go.
  constructor({ onAnswer, onState, gather }) {
    Object.assign(this, { onAnswer, onState });
    document.addEventListener("visibilitychange", gather);
    window.addEventListener("beforeunload", (event) => {
      gather();
      if (this.waiting.length) event.preventDefault();
    });
    // Gradio reloads the page when a stopped server is back, which may be before a retry.
    window.navigation?.addEventListener("navigate", (event) => {
      if (event.navigationType !== "reload") return;
      gather();
      if (!this.waiting.length) return;
      event.preventDefault();
      batchState.saved.then(() => location.reload());
    });
  }

  add(batch, change) {
    if (this.waiting.push({ batch, change }) === 1) batchState.saved = this.send();
    this.onState();
  }

  async send() {
    while (this.waiting.length) {
      const { batch } = this.waiting[0];
      const other = this.waiting.findIndex((one) => one.batch !== batch);
      const changes = this.waiting.slice(0, other < 0 ? undefined : other).map((one) => one.change);
      try {
        const stored = await ask(batch, "changes", changes);
        this.waiting.splice(0, changes.length);
        this.problem = "";
        // Sent a second time, a change finds a later one of ours in its place: that is no refusal.
        const ours = new Set(changes.map((change) => change.decision.token));
        changes.forEach((change, at) => this.onAnswer(batch, change, stored[at], ours.has(stored[at].token)));
      } catch (error) {
        this.problem = error.message;
        this.onState();
        await new Promise((resolve) => setTimeout(resolve, 1000));
      }
      this.onState();
    }
  }

  // For changes that can never be saved, as when their batch has been deleted.
  giveUp() {
    this.waiting.length = 0;
    location.reload();
  }
}
