// Without a script, and in print, every row shows.
document.body.classList.add("scripted");
for (const button of document.querySelectorAll("button.unfold")) {
  button.addEventListener("click", () => button.closest(".foldable").classList.add("open"));
}
