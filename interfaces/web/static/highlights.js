// Marks the words that drove a verdict, after the verdict is on show.

import "./post_text.js";

async function highlighted(text, model, language) {
  const response = await fetch("highlights", {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ text: text.toWellFormed(), model, language }),
  }).catch(() => null);
  const parts = response?.ok ? await response.json() : [text];
  return parts.flatMap((words, at) => (at % 2 ? wrapped("mark", postText(words)) : postText(words)));
}

function showHighlights(post, nodes) {
  post.replaceChildren(...nodes);
  const first = post.querySelector("mark");
  if (!first || post.scrollTop) return;
  const hidden = first.getBoundingClientRect().bottom - post.getBoundingClientRect().bottom;
  if (hidden > 0) post.scrollTop = hidden + post.clientHeight / 2;
}
