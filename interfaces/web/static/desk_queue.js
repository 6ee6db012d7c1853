// Which post is on show, and which come next.

const FILTERS = ["order", "status", "language", "label", "category", "search"];
const REFILL_BELOW = 40;

let current = null;
let ahead = []; // The head of the queue, as the server last gave it.
let putBack = []; // Posts that an undo pushed aside.
let seen = new Set(); // Rows put up since the view last changed.
let viewNumber = 0;
let loading = false;

const view = () => Object.fromEntries(FILTERS.map((name) => [name, part(name).value]));

const refill = request(async () => {
  const number = viewNumber;
  const posts = await ask(batch, "posts", { view: view(), given: [...seen] });
  if (number !== viewNumber) return;
  const unsaved = new Set(outbox.waiting.map((one) => one.change.row));
  ahead = posts.filter((post) => !seen.has(post.row) && !unsaved.has(post.row));
  for (const post of posts) rowNumbers.set(post.row, post.number);
  for (const post of ahead) known.set(post.row, post.decision);
  loading = false;
  if (!current) advance(ahead.length > 0);
});

// The post stays, but a new score or threshold changes what is said of it.
const renewAnswer = request(async () => {
  const post = current;
  if (!post) return;
  const only = { order: "file", status: "any", row: post.row };
  const [found] = await ask(batch, "posts", { view: only, given: [] });
  if (post !== current) return;
  for (const name of ["status", "score", "flagged", "answer", "category", "origin"]) {
    post[name] = found[name];
  }
  showAnswer();
});

function advance(mayRefill = true) {
  const held = putBack.pop();
  current = held ?? ahead.shift() ?? null;
  if (current) seen.add(current.row);
  if (held) renewAnswer();
  if (mayRefill && ahead.length < REFILL_BELOW) {
    loading = true;
    refill();
  }
  showPost();
}

function goBackTo(post) {
  if (current && current.row !== post.row) putBack.push(current);
  [putBack, ahead] = [putBack, ahead].map((posts) => posts.filter((one) => one.row !== post.row));
  seen.add(post.row);
  current = post;
  showPost();
  renewAnswer();
}

async function restart() {
  saveNote();
  const number = ++viewNumber;
  [current, ahead, putBack, seen, loading, untyped] = [null, [], [], new Set(), true, ""];
  showPost();
  await batchState.saved;
  if (number !== viewNumber) return;
  refill();
  showProgress();
}
