// Saves the assessment form of a drug's page.
import { discardDraft } from "./drafts.js";
import { postJson } from "./requests.js";

const form = document.querySelector(".assessment");
form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const { note, status } = form.elements;
  const button = form.querySelector("button");
  const assessment = { ...JSON.parse(form.dataset.pair), status: status.value, note: note.value };
  button.disabled = true;
  try {
    await postJson("/api/v1/signals/assessments", assessment);
    discardDraft(note, assessment.note);
    location.reload();
  } catch (error) {
    form.querySelector(".failure").textContent = `Not saved. ${error.message}`;
    button.disabled = false;
  }
});
