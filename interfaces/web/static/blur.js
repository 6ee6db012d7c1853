// Puts the class on the page by which page.css blurs flagged text, while that setting is on.

function applyBlur() {
  const wanted = localStorage.getItem("tactful-blur") === "true";
  document.documentElement.classList.toggle("blurring", wanted);
}

applyBlur();
window.addEventListener("storage", applyBlur);
