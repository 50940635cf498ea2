// Posts a one-time link's token, which browsers never send as part of the address.

function open() {
  const form = document.getElementById("opening");
  form.elements.token.value = location.hash.slice(1);
  if (location.hash) form.submit();
}

addEventListener("hashchange", open);
open();
