// Deciding, skipping, noting and undoing, and what happens when another tab got there first.

let history = [];
let known = new Map(); // By row, the latest decision that this page has made or been told of.
let ownTokens = new Map(); // By row, that of the latest change that this page has made.
let noteIsTyped = false;
const intentions = new WeakMap(); // By change: the fields that it sets, and whether it is an undo.

const outbox = new Outbox({ onAnswer, onState: showSaving, gather: saveNote });

function forgetDecisions() {
  [history, known, ownTokens] = [[], new Map(), new Map()];
  say("last", "");
  for (const line of part("conflicts").children) line.hidden = line.dataset.batch !== batch;
}

function change(row, fields, { audit = false, undoing = false, replaces = known.get(row).token } = {}) {
  const token = crypto.getRandomValues(new Uint32Array(3)).join("-");
  const sent = { row, decision: { ...known.get(row), ...fields, token }, replaces, audit };
  known.set(row, sent.decision);
  ownTokens.set(row, token);
  intentions.set(sent, { fields, undoing });
  outbox.add(batch, sent);
}

// While saving fails, further work would only pile up unsaved.
const mayAct = () => current && !outbox.problem;

function act(fields, said) {
  const { row } = current;
  const held = known.get(row);
  const before = fields && Object.fromEntries(Object.keys(fields).map((name) => [name, held[name]]));
  history.push({ post: current, before });
  if (fields) change(row, fields, { audit: part("order").value === "audit" });
  const copies = fields?.label && current.copies > 1;
  const also = copies ? `, with ${count(current.copies - 1, "identical row")}` : "";
  sayOf(row, `${also}: ${said}.`);
}

function sayOf(row, words) {
  say("last", rowName(row) + words);
  part("last").dataset.row = row;
}

function decide(number) {
  const choice = mayAct() && current.choices[number];
  if (!choice) return;
  saveNote();
  act({ label: choice.code, harmful: number > 0, skipped: false }, choice.name.toLowerCase());
  advance();
}

function skip() {
  if (!mayAct()) return;
  saveNote();
  const decided = known.get(current.row).label;
  act(decided ? null : { skipped: true }, decided ? "left as it was" : "skipped");
  advance();
}

function saveNote() {
  if (!noteIsTyped) return;
  noteIsTyped = false;
  const note = part("note").value.toWellFormed();
  if (current && note !== known.get(current.row).note) act({ note }, "noted");
}

function undo() {
  saveNote();
  if (!history.length || outbox.problem) return;
  const { post, before } = history.pop();
  // It takes back this page's own change, even if a queue has since brought another tab's.
  if (before) change(post.row, before, { undoing: true, replaces: ownTokens.get(post.row) });
  sayOf(post.row, ": undone.");
  goBackTo(post);
}

function onAnswer(answered, sent, stored, isSaved) {
  showProgress();
  if (isSaved) return;
  // Another tab got there first. Its decision stands until this person overrules it knowingly.
  const { fields, undoing } = intentions.get(sent);
  const differs = Object.entries(fields).some(([name, value]) => stored[name] !== value);
  if (differs) showConflict(answered, sent.row, stored, fields, undoing);
  if (answered !== batch) return;
  known.set(sent.row, stored);
  history = history.filter((step) => step.post.row !== sent.row);
  if (differs && part("last").dataset.row === String(sent.row)) {
    sayOf(sent.row, undoing ? ": not undone." : ": not changed.");
  }
  showDecision();
}

function showConflict(answered, row, stored, wanted, undoing) {
  const describe = (one) => [one.label, one.note && `“${one.note}”`].filter(Boolean).join(", ");
  const mine = undoing ? "undo" : describe(wanted) || (wanted.skipped ? "skip" : "change");
  const line = part("conflict").cloneNode(true);
  line.hidden = answered !== batch;
  line.dataset.batch = answered;
  line.querySelector("span").textContent =
    `${rowName(row)} was saved as ${describe(stored)} in another tab, so your ${mine} was refused.`;
  const [useMine, leave] = line.querySelectorAll("button");
  useMine.onclick = () => {
    if (!known.has(row)) known.set(row, stored);
    change(row, wanted);
    sayOf(row, undoing ? ": undone." : ": changed.");
    showDecision();
    line.remove();
  };
  leave.onclick = () => line.remove();
  part("conflicts").append(line);
}

function showSaving() {
  const unsaved = count(outbox.waiting.length, "change");
  const idle = noteIsTyped ? "Enter saves the note" : "All saved";
  part("saving").textContent = outbox.waiting.length ? `Saving ${unsaved}…` : idle;
  part("unsaved").hidden = !outbox.problem;
  part("unsaved").querySelector("span").textContent =
    `${unsaved} not saved yet. ${outbox.problem} Keep this page open: it goes on trying.`;
}
