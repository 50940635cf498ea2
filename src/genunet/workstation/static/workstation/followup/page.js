// Another visit or sequence is shown as soon as it is chosen.

const shown = document.querySelector("#shown");
shown.addEventListener("change", () => shown.requestSubmit());
// Going back must not leave a menu naming another visit than the image under it.
addEventListener("pageshow", () => setTimeout(() => shown.reset()));
