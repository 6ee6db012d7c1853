// Draws the post on show, with the model's answer and the reviewer's.

let revealed = false;
let untyped = ""; // What a list of one type or target leaves out.

function showPost() {
  revealed = false;
  part("card").hidden = !current;
  part("skip").disabled = part("note").disabled = !current;
  showCaveats();
  showDecision();
  if (!current) return;
  part("card").dataset.row = current.row;
  part("text").replaceChildren(...postText(current.text));
  part("text").scrollTop = 0;
  showAnswer();
  markWords();
}

function showAnswer() {
  const tone = current.score === null ? "" : current.flagged ? "flagged" : "clear";
  part("card").className = `card verdict ${tone}`;
  part("answer").textContent = current.answer;
  part("origin").textContent = current.origin;
  say("kind", current.category);
  showBlur();
}

function showDecision() {
  part("undo").disabled = !history.length;
  part("choices").replaceChildren(...(current?.choices ?? []).map(choiceButton));
  if (!noteIsTyped) part("note").value = current ? known.get(current.row).note : "";
}

// Why the queue may not be all that it seems. They go in the card, whose height is fixed.
function showCaveats() {
  const more = "Scoring is not finished: more posts, and worse ones, may still come.";
  const caveats = [state?.waiting && more, untyped].filter(Boolean).join(" ");
  const none = state?.waiting ? "No more posts here yet." : "No more posts here.";
  say("caveat", caveats);
  say("none", current ? "" : loading || !state ? "Looking for posts…" : `${none} ${caveats}`.trim());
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

// A post that waits to be scored may yet be flagged.
const isBlurrable = () => part("blur").checked && (current?.flagged || current?.status === null);

function showBlur() {
  part("blur").checked = localStorage.getItem("tactful-blur") === "true";
  const blurred = Boolean(isBlurrable() && !revealed);
  part("text").classList.toggle("blurred", blurred);
  part("reveal").hidden = !blurred;
}

function reveal() {
  revealed = !revealed;
  showBlur();
}
