// One post at a time, so that the next verdict never waits behind a long list.
let marking = false;

async function markPosts() {
  if (marking) return;
  marking = true;
  for (let post; (post = element.querySelector(".post[data-model]")); ) {
    const { model, language } = post.dataset;
    delete post.dataset.model;
    const text = post.textContent;
    const nodes = await highlighted(text, model, language);
    if (post.textContent === text) showHighlights(post, nodes);
  }
  marking = false;
}

new MutationObserver(markPosts).observe(element, { childList: true, attributes: true, subtree: true });
