// The follow-up page, apart from its images.

const shown = document.querySelector("#shown");
shown.addEventListener("change", () => shown.requestSubmit());
// Going back must not leave a menu naming another visit than the image under it.
addEventListener("pageshow", () => setTimeout(() => shown.reset()));

const lesions = document.querySelector(".lesions .scrolls");
lesions?.scrollTo({ left: lesions.scrollWidth }); // to the latest visit
