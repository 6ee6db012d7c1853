// The review desk. A key acts on the post that is on show and puts up the next at once, from a
// few held here. Nothing else changes that post, so no key can land on one that was not seen.
// Users' text is only ever set as text.

import "./desk_parts.js";
import "./desk_queue.js";
import "./desk_decisions.js";
import "./desk_card.js";
import "./desk_figures.js";
import "./desk_input.js";

function onState() {
  part("empty").hidden = Boolean(batchState.id);
  part("work").hidden = !batchState.id;
  if (!element.checkVisibility()) return;
  if (batchState.id !== batch) open(batchState.id);
  const [before, now] = [state, batchState.latest];
  if (batchState.problem) return say("trouble", outbox.problem ? "" : batchState.problem);
  if (!now) return;
  state = now;
  say("scoring", now.sentence);
  showCaveats();
  const changed = (...names) =>
    names.some((name) => JSON.stringify(before?.[name]) !== JSON.stringify(now[name]));
  const rescored = changed("waiting", "models", "allow");
  if (changed("threshold")) setThreshold(now.threshold);
  if (changed("allow")) showAllowed(now.allow);
  if (changed("revision") || rescored || !part("trouble").hidden) showProgress();
  if (rescored) showFilters(), showFlagged();
  if (rescored || changed("threshold")) renewAnswer();
  if (rescored || changed("threshold") || loading) refill();
}

function open(chosen) {
  saveNote();
  [batch, state] = [chosen, null];
  for (const name of ["language", "label", "category", "search"]) part(name).value = "";
  forgetDecisions();
  // The list of batches would otherwise take the first keys.
  if (part("work").offsetParent) document.activeElement.blur();
  restart();
}

batchState.listen(onState);
