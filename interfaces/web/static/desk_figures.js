// What the desk says of the whole batch: progress, the lists' entries, and the threshold.

const showProgress = request(async () => {
  const number = viewNumber;
  const progress = await ask(batch, `progress?${new URLSearchParams(view())}`);
  if (number !== viewNumber) return;
  for (const name of ["reviewed", "missed"]) say(name, progress[name]);
  untyped = progress.untyped;
  showCaveats();
}, 1000);

const showFilters = request(async () => {
  const asked = batch;
  const found = await ask(batch, "filters");
  if (asked !== batch) return;
  for (const [name, fixed] of [["language", 1], ["label", 3]]) {
    const select = part(name);
    const fill = () => {
      const value = select.value;
      select.length = fixed;
      select.append(...found[`${name}s`].map(([code, text]) => new Option(text, code)));
      select.value = value;
      select.onblur = null;
    };
    // A list that is in use must not change under the pointer.
    if (select === document.activeElement) select.onblur = fill;
    else fill();
  }
}, 1500);

let threshold = null;

function setThreshold(value) {
  threshold = value;
  part("threshold").value = Math.round(100 * (value ?? 0.5));
  part("own-threshold").hidden = value === null;
  showFlagged();
}

const showFlagged = request(async () => {
  say("flagged", await ask(batch, threshold === null ? "flagged" : `flagged?threshold=${threshold}`));
});

const saveThreshold = request(async () => {
  try {
    await ask(batch, "threshold", { threshold });
  } catch (error) {
    setThreshold(state?.threshold ?? null);
    return say("last", `The threshold was not changed. ${error.message}`);
  }
  batchState.refresh();
  restart();
});

const allowBoxes = () => [...part("allow").querySelectorAll("input")];

function showAllowed(kinds) {
  for (const box of allowBoxes()) box.checked = kinds.includes(box.value);
}

const saveAllowed = request(async () => {
  try {
    await ask(batch, "allow", allowBoxes().filter((box) => box.checked).map((box) => box.value));
  } catch (error) {
    showAllowed(state?.allow ?? []);
    return say("last", `What is allowed was not changed. ${error.message}`);
  }
  batchState.refresh();
  restart();
});
