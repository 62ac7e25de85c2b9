// Saves the story among the project's, and starts a job for it.
import { attempt, one, send, startJob } from "./page.js";

const form = one("#generate");
const { story, file, artifact } = form.elements;

async function saved(replace) {
  const upload = file.files[0];
  if (!upload && !story.value.trim()) throw new Error("Paste a story, or choose a file that holds one.");
  const query = new URLSearchParams({ name: upload?.name ?? "", replace });
  try {
    return (await send(`/stories?${query}`, upload ?? new Blob([story.value]))).file;
  } catch (error) {
    one("#replace").hidden = error.code !== "story_exists";
    throw error;
  }
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  attempt(form, async () => {
    const fields = new FormData(form);
    const given = ["model", "code", "tests"].map((name) => [name, fields.get(name)?.trim()]).filter(([, value]) => value);
    const work = artifact.value === "prove" ? { kind: "prove" } : { kind: "generate", artifact: artifact.value };
    const stories = [form.dataset.file ?? (await saved(event.submitter?.id === "replace"))];
    await startJob({ ...work, ...Object.fromEntries(given), stories });
  });
});

function showFields() {
  one("#proving").hidden = one("#proving").disabled = artifact.value !== "prove";
}

form.addEventListener("input", (event) => {
  if (event.target === story) file.value = ""; // whichever was given last counts
  one("#replace").hidden = true;
  showFields();
});
form.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
});
addEventListener("pageshow", showFields);
