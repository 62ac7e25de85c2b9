// Filters the matrix as you type. The address always says what is shown, so that it can be shared.
import { load, one, swap, toast } from "./page.js";

const form = one("#filters");
let latest = 0;
let pause;

async function filter(turn) {
  const address = `${form.getAttribute("action")}?${new URLSearchParams([...new FormData(form)].filter(([, value]) => value))}`;
  const found = await load(address).catch((error) => toast(error.message));
  if (!found || turn !== latest) return;
  const focused = one("#chips :focus")?.value;
  swap(found, "chips", "found");
  if (focused) one(`#chips [value=${focused}]`)?.focus();
  history.replaceState(null, "", address);
}

function soon(event) {
  event.preventDefault();
  clearTimeout(pause);
  pause = setTimeout(filter, event.target.name === "q" ? 120 : 0, ++latest);
}

form?.addEventListener("input", soon);
form?.addEventListener("submit", soon);
