// Shows how far a batch is scored, and has its results drawn whenever they may have changed.

const part = (name) => element.querySelector(`[data-part="${name}"]`);
let drawn;
let html;

batchState.listen(() => {
  const { id, latest, problem } = batchState;
  // The server has escaped it. Setting the same again would have it read aloud again.
  if (html !== latest?.html) part("status").innerHTML = (html = latest?.html) ?? "";
  showTrouble(problem);
  part("pause").hidden = latest?.phase !== "running";
  part("resume").hidden = !["paused", "failed"].includes(latest?.phase);
  const settled = latest && latest.phase !== "running" ? latest : null;
  const state = JSON.stringify([id, latest?.phase, settled]);
  if (state === drawn || !element.checkVisibility()) return;
  drawn = state;
  trigger("submit", { batch: id, settled: Boolean(settled) });
});

function showTrouble(message) {
  part("trouble").textContent = message;
  part("trouble").hidden = !message;
}

for (const action of ["pause", "resume"]) {
  part(action).onclick = () =>
    ask(batchState.id, action, {}).then(batchState.refresh, (error) => showTrouble(error.message));
}
