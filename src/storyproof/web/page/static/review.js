// The queue of cases or disputes: one item is shown at a time, and each answer is saved before the next appears.
import { all, attempt, element, one, send, sentence, toast } from "./page.js";

const queue = one("#queue");
const items = all("#queue > article");
const entries = all("#queue .index button");
let current = 0;

function show(index) {
  current = Math.max(0, Math.min(index, items.length - 1));
  items.forEach((item, at) => {
    item.hidden = at !== current;
    entries[at].ariaCurrent = at === current ? "true" : null;
  });
  const list = one(".index");
  list.scrollTop = entries[current].offsetTop - list.clientHeight / 2;
  items[current].focus({ preventScroll: true });
  if (items[current].getBoundingClientRect().top < 0) items[current].scrollIntoView();
}

/** Shows one of the item's forms in place of its answers, or with no name the answers again. */
function open(item, name) {
  for (const form of all("[data-form]", item)) form.hidden = form.dataset.form !== name;
  one(".answers", item).hidden = Boolean(name);
  one(".problem", item).hidden = true;
  (name ? one(`[data-form=${name}] :is(input, textarea)`, item) : item).focus();
}

function settle(item, message, text) {
  if (text) one(".shown", item).replaceChildren(element("pre", "wrapped", text));
  for (const part of all("[data-form], .answers", item)) part.remove();
  item.append(element("p", "settled", ...sentence(message)));
  item.classList.add("done");
  entries[items.indexOf(item)].classList.add("done");
  toast(message);
  const left = items.flatMap((each, at) => (each.matches(".done") ? [] : [at]));
  if (left.length) return item === items[current] && show(left.find((at) => at > current) ?? left[0]);
  queue.before(one("#finished"));
  one("#finished").hidden = false;
  one("#finished :is(a, button)")?.focus();
}

function answer(item, control) {
  const given = { ...JSON.parse(item.dataset.about), answer: control.dataset.answer };
  for (const [name, value] of control.matches("form") ? new FormData(control) : []) {
    given[name] = name === "rules" || name === "values" ? [value] : value;
  }
  attempt(item, async () => settle(item, (await send(queue.dataset.post, given)).message, given.text), queue.dataset.wait);
}

queue?.addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (!button) return;
  const { step, open: form, close, answer: given } = button.dataset;
  if (entries.includes(button)) show(entries.indexOf(button));
  else if (step) show(current + Number(step));
  else if (form || close !== undefined) open(items[current], form);
  else if (given) answer(items[current], button);
});

queue?.addEventListener("submit", (event) => {
  event.preventDefault();
  answer(items[current], event.target);
});

queue?.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && !items[current].matches(".done")) open(items[current]);
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.target.form?.requestSubmit();
});

if (queue) show(0);
