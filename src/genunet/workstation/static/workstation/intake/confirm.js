// Says what the chosen sequences leave out, as they are chosen.

const form = document.getElementById("exam");

function showConsequences() {
  const consequences = JSON.parse(document.getElementById("consequences").textContent);
  const selects = [...form.querySelectorAll("select[name^=use-]")];
  const uses = selects.map((select) => select.value);
  const sequences = uses.filter((use) => use && use in consequences);
  const twice = sequences.filter((use, index) => sequences.indexOf(use) !== index);
  for (const select of selects) select.classList.toggle("twice", twice.includes(select.value));
  const note = document.getElementById("missing");
  note.textContent = twice.length
    ? "Two images are chosen as the same sequence"
    : consequences[sequences.sort().join(" ")];
  note.hidden = !note.textContent;
}

if (form) {
  const button = document.getElementById("import");
  form.addEventListener("change", showConsequences);
  form.addEventListener("submit", () => (button.disabled = true));
  addEventListener("pageshow", () => (button.disabled = false));
  showConsequences();
}
