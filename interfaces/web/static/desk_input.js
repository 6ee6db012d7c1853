// Gives each key and control of the desk its work.

const KEYS = { s: skip, u: undo, n: () => part("note").focus(), "/": () => part("search").focus() };

document.addEventListener("keydown", (event) => {
  const typing = "textarea, select, input:not([type=checkbox], [type=range])";
  if (!part("work").offsetParent || event.target.matches(typing)) return;
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  // By its place, a key also works under an Arabic, Greek or French layout.
  const place = event.code.match(/^(?:Digit|Key)(.)$/)?.[1];
  const key = (/^[a-z\d/]$/i.test(event.key) ? event.key : (place ?? event.key)).toLowerCase();
  const revealing = key === " " && isBlurrable();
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

// A list changes at each letter typed in it. It keeps the focus, or the next would be a review key.
let byKeyboard = false;
document.addEventListener("keydown", () => (byKeyboard = true), true);
document.addEventListener("pointerdown", () => (byKeyboard = false), true);

for (const name of FILTERS) {
  part(name).onchange = () => {
    if (!byKeyboard) part(name).blur();
    if (name === "status" && part(name).value === "unscored") part("order").value = "file";
    restart();
  };
}
for (const name of [...FILTERS, "note"]) {
  part(name).onkeydown = (event) => {
    if (!["Enter", "Escape"].includes(event.key) || event.isComposing) return;
    if (event.target.matches("select")) event.preventDefault(); // Enter would open it.
    event.target.blur();
  };
}
part("note").oninput = () => ((noteIsTyped = true), showSaving());
part("note").onblur = () => (saveNote(), showSaving());
part("skip").onclick = skip;
part("undo").onclick = undo;
part("reveal").onclick = reveal;
part("give-up").onclick = () => outbox.giveUp();
part("threshold").oninput = () => setThreshold(part("threshold").value / 100);
part("threshold").onchange = saveThreshold;
part("own-threshold").onclick = () => (setThreshold(null), saveThreshold());
part("allow").onchange = saveAllowed;
part("blur").onchange = () => {
  localStorage.setItem("tactful-blur", part("blur").checked);
  window.dispatchEvent(new Event("storage")); // The browser tells only its other tabs.
};
window.addEventListener("storage", showBlur);
showBlur();
