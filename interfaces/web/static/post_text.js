// A post as nodes, with its handles and links isolated, so that its own words set each line's
// direction. templates/common.html does the same for the posts that the server draws.

const HANDLE = /(\bRT(?= @)|@\w+(?:[.@-]\w+)*|https?:\/\/[!-~]+|\bURL\b)/;

function postText(text) {
  return text.split(HANDLE).map((words, at) => (at % 2 ? wrapped("bdi", [words]) : words));
}

function wrapped(tag, nodes) {
  const wrapper = document.createElement(tag);
  wrapper.append(...nodes);
  return wrapper;
}
