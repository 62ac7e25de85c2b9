// Pushes the cases that are ready, or previews that, and lists what became of each.
import { attempt, element, one, send, sentence, toast } from "./page.js";

const form = one("#push");

function row({ name, title, action, target, url, detail }) {
  const isLink = /^https?:\/\//.test(url);
  const place = isLink ? Object.assign(element("a", "", target), { href: url, rel: "noreferrer" }) : target;
  const cells = [[element("span", "key", name), ` ${title}`], [action], [place, " ", element("small", "", detail)]];
  return element("tr", "", ...cells.map((cell) => element("td", "", ...cell)));
}

function present({ dry_run, counts, items, warnings }) {
  const tally = Object.entries(counts).flatMap(([action, count]) => (count ? [`${count} ${action}`] : []));
  const notes = warnings.map((text) => element("p", "reason", ...sentence(text)));
  const summary = element("summary", "", `${notes.length} ${notes.length === 1 ? "note" : "notes"}`);
  one("#pushed").replaceChildren(
    element("h2", "", `${dry_run ? "Preview, nothing was sent" : "Pushed"}: ${tally.join(", ") || "no case is ready"}`),
    element("div", "listing", element("table", "", ...items.map(row))),
    notes.length ? Object.assign(element("details", "function", summary, ...notes), { open: notes.length < 10 }) : "",
  );
  one("#pushed").hidden = false;
  toast("");
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const asked = { to: form.elements.to.value, dry_run: event.submitter?.value !== "push" };
  attempt(form, async () => present(await send("/review/push", asked)), "Talking to the tracker…");
});
