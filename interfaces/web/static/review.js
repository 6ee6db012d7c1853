// The review desk. A key acts on the post that is on show and puts up the next at once, from a
// few held here. Nothing else changes that post, so no key can land on one that was not seen.
// Users' text is only ever set as textContent.

const part = (name) => element.querySelector(`[data-part="${name}"]`);
const FILTERS = ["order", "status", "language", "label", "category", "search"];
const REFILL_BELOW = 40;

let batch = "";
let current = null;
let ahead = []; // The head of the queue, as the server last gave it.
let putBack = []; // Posts that an undo pushed aside.
let seen = new Set(); // Rows put up since the view last changed.
let history = [];
let known = new Map(); // By row, the latest decision that this page has made or been told of.
let viewNumber = 0;
let loading = false;
let revealed = false;
let state = null; // The batch's, as last shown.

const outbox = new Outbox(onAnswer, showSaving);
const view = () => Object.fromEntries(FILTERS.map((name) => [name, part(name).value]));
const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

// A request about the batch, of which one runs at a time. The desk shows why it failed.
function request(work, rest = 0) {
  return lastCallWins(async () => {
    if (!batch) return;
    try {
      await work();
      say("trouble", "");
    } catch (error) {
      say("trouble", outbox.problem ? "" : error.message);
    }
  }, rest);
}

function say(name, text) {
  part(name).textContent = text;
  part(name).hidden = !text;
}

// The queue

const refill = request(async () => {
  const number = viewNumber;
  const posts = await ask(batch, "posts", { view: view(), given: [...seen] });
  if (number !== viewNumber) return;
  const unsaved = new Set(outbox.waiting.map((one) => one.change.row));
  ahead = posts.filter((post) => !seen.has(post.row) && !unsaved.has(post.row));
  for (const post of ahead) known.set(post.row, post.decision);
  loading = false;
  if (!current) advance(ahead.length > 0);
});

function advance(mayRefill = true) {
  current = putBack.pop() ?? ahead.shift() ?? null;
  revealed = false;
  if (current) seen.add(current.row);
  if (mayRefill && ahead.length < REFILL_BELOW) {
    loading = true;
    refill();
  }
  showPost();
}

async function restart() {
  const number = ++viewNumber;
  [current, ahead, putBack, seen, loading] = [null, [], [], new Set(), true];
  showPost();
  await outbox.emptied;
  if (number !== viewNumber) return;
  refill();
  showProgress();
}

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
  const changed = (...names) =>
    names.some((name) => JSON.stringify(before?.[name]) !== JSON.stringify(now[name]));
  const rescored = changed("waiting", "models");
  if (changed("threshold")) setThreshold(now.threshold);
  if (rescored || changed("threshold", "decided") || !part("trouble").hidden) showProgress();
  if (rescored) showFilters(), showFlagged();
  if (rescored || loading) refill();
}

function open(chosen) {
  [batch, history, known, state] = [chosen, [], new Map(), null];
  for (const name of ["language", "label", "category", "search"]) part(name).value = "";
  part("conflicts").replaceChildren();
  say("last", "");
  // The list of batches would otherwise take the first keys.
  if (part("work").offsetParent) document.activeElement.blur();
  restart();
}

// Decisions

function change(row, fields, audit = false) {
  const before = known.get(row);
  const token = crypto.getRandomValues(new Uint32Array(3)).join("-");
  const decision = { ...before, ...fields, token };
  known.set(row, decision);
  outbox.add(batch, { row, decision, replaces: before.token, audit });
}

// While saving fails, further work would only pile up unsaved.
const mayAct = () => current && !outbox.problem;

function act(fields, said) {
  history.push({ post: current, before: fields && known.get(current.row) });
  if (fields) change(current.row, fields, part("order").value === "audit");
  const copies = fields?.label && current.copies > 1;
  const also = copies ? `, with ${count(current.copies - 1, "identical row")}` : "";
  say("last", `Row ${current.row.toLocaleString("en")}${also}: ${said}.`);
}

function decide(number) {
  const choice = mayAct() && current.choices[number];
  if (!choice) return;
  act({ label: choice.code, harmful: number > 0, skipped: false }, choice.name.toLowerCase());
  advance();
}

function skip() {
  if (!mayAct()) return;
  act(known.get(current.row).label ? null : { skipped: true }, "skipped");
  advance();
}

function saveNote() {
  const note = part("note").value.toWellFormed();
  if (current && note !== known.get(current.row).note) act({ note }, "noted");
}

function undo() {
  if (!history.length || outbox.problem) return;
  const { post, before } = history.pop();
  if (before) change(post.row, before);
  if (current && current.row !== post.row) putBack.push(current);
  [putBack, ahead] = [putBack, ahead].map((posts) => posts.filter((one) => one.row !== post.row));
  seen.add(post.row);
  current = post;
  say("last", `Row ${post.row.toLocaleString("en")}: undone.`);
  showPost();
}

function onAnswer(answered, sent, stored) {
  showProgress();
  const mine = sent.decision;
  if (answered !== batch || stored.token === mine.token) return;
  // Another tab got there first. Its decision stands until this person overrules it knowingly.
  known.set(sent.row, stored);
  history = history.filter((step) => step.post.row !== sent.row);
  const wanted = {};
  if (mine.label && mine.label !== stored.label) {
    Object.assign(wanted, { label: mine.label, harmful: mine.harmful, skipped: false });
  }
  if (mine.note && mine.note !== stored.note) wanted.note = mine.note;
  if (!Object.keys(wanted).length) return;
  const describe = (one) => [one.label, one.note && `“${one.note}”`].filter(Boolean).join(", ");
  const line = part("conflict").cloneNode(true);
  line.hidden = false;
  line.querySelector("span").textContent =
    `Row ${sent.row.toLocaleString("en")} was saved as ${describe(stored)} in another tab, ` +
    `so your ${describe(wanted)} was not.`;
  const [useMine, leave] = line.querySelectorAll("button");
  useMine.onclick = () => (change(sent.row, wanted), line.remove());
  leave.onclick = () => line.remove();
  part("conflicts").append(line);
}

// What is shown

function showPost() {
  part("card").hidden = !current;
  part("undo").disabled = !history.length;
  const more = state?.waiting ? " More may come as scoring goes on." : "";
  say("none", current ? "" : loading ? "Looking for posts…" : `No more posts here.${more}`);
  part("choices").replaceChildren(...(current?.choices ?? []).map(choiceButton));
  part("skip").disabled = part("note").disabled = !current;
  part("note").value = current ? known.get(current.row).note : "";
  if (!current) return;
  const tone = current.score === null ? "" : current.flagged ? "flagged" : "clear";
  part("card").className = `card verdict ${tone}`;
  part("card").dataset.row = current.row;
  part("answer").textContent = current.answer;
  part("origin").textContent = current.origin;
  say("kind", current.category);
  part("text").textContent = current.text;
  part("text").scrollTop = 0;
  showBlur();
  markWords();
}

const markWords = request(async () => {
  const post = current;
  if (!post?.suspect) return;
  const nodes = await highlighted(post.text, post.model, post.language);
  if (post === current) showHighlights(part("text"), nodes);
});

function choiceButton(choice, number) {
  const button = document.createElement("button");
  const key = Object.assign(document.createElement("kbd"), { textContent: number + 1 });
  button.append(...(number < 9 ? [key] : []), choice.name);
  button.className = number ? "flagged" : "clear";
  button.setAttribute("aria-pressed", known.get(current.row).label === choice.code);
  button.onclick = () => decide(number);
  return button;
}

function showBlur() {
  const blurred = Boolean(part("blur").checked && current?.flagged && !revealed);
  part("text").classList.toggle("blurred", blurred);
  part("reveal").hidden = !blurred;
}

function reveal() {
  revealed = !revealed;
  showBlur();
}

function showSaving() {
  const unsaved = count(outbox.waiting.length, "change");
  part("saving").textContent = outbox.waiting.length ? `Saving ${unsaved}…` : "All saved";
  part("unsaved").hidden = !outbox.problem;
  part("unsaved").querySelector("span").textContent =
    `${unsaved} not saved yet. ${outbox.problem} Keep this page open: it goes on trying.`;
}

const showProgress = request(async () => {
  const asked = batch;
  const progress = await ask(batch, `progress?${new URLSearchParams(view())}`);
  if (asked !== batch) return;
  for (const name of ["reviewed", "missed"]) say(name, progress[name]);
}, 1000);

const showFilters = request(async () => {
  const asked = batch;
  const found = await ask(batch, "filters");
  if (asked !== batch) return;
  for (const [name, fixed] of [["language", 1], ["label", 3]]) {
    const [select, options] = [part(name), found[`${name}s`]];
    if (select === document.activeElement) continue;
    const value = select.value;
    select.length = fixed;
    select.append(...options.map(([code, text]) => new Option(text, code)));
    select.value = value;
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
  await ask(batch, "threshold", { threshold });
  batchState.refresh();
  restart();
});

// Input

const KEYS = { s: skip, u: undo, n: () => part("note").focus(), "/": () => part("search").focus() };

document.addEventListener("keydown", (event) => {
  const typing = "textarea, select, input:not([type=checkbox], [type=range])";
  if (!part("work").offsetParent || event.target.matches(typing)) return;
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  // By its place, a key also works under an Arabic, Greek or French layout.
  const place = event.code.match(/^(?:Digit|Key)(.)$/)?.[1];
  const key = (/^[a-z\d/]$/i.test(event.key) ? event.key : (place ?? event.key)).toLowerCase();
  const revealing = key === " " && part("blur").checked && current?.flagged;
  const action = /^[1-9]$/.test(key) ? () => decide(key - 1) : revealing ? reveal : KEYS[key];
  if (!action) return;
  event.preventDefault();
  if (!event.repeat) action(); // A key held down would decide posts that no one has read.
});

// After a click, the keys belong to the desk again.
element.addEventListener("pointerup", () =>
  setTimeout(() => {
    const focused = document.activeElement;
    if (focused.matches("button, [type=checkbox], [type=range]")) focused.blur();
  }),
);
for (const name of FILTERS) {
  part(name).onchange = () => {
    part(name).blur();
    if (name === "status" && part(name).value === "unscored") part("order").value = "file";
    restart();
  };
}
part("note").onchange = saveNote;
part("note").onkeydown = part("search").onkeydown = (event) => {
  if (["Enter", "Escape"].includes(event.key) && !event.isComposing) event.target.blur();
};
part("skip").onclick = skip;
part("undo").onclick = undo;
part("reveal").onclick = reveal;
part("give-up").onclick = () => outbox.giveUp();
part("threshold").oninput = () => setThreshold(part("threshold").value / 100);
part("threshold").onchange = saveThreshold;
part("own-threshold").onclick = () => (setThreshold(null), saveThreshold());
part("blur").checked = localStorage.getItem("tactful-blur") === "true";
part("blur").onchange = () => (localStorage.setItem("tactful-blur", part("blur").checked), showBlur());
batchState.listen(onState);
