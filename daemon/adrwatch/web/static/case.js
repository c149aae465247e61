document.getElementById("print-case").addEventListener("click", () => window.print());

async function acceptDetail({ detail, value }) {
  const { key, revision } = document.querySelector(".case-sheet").dataset;
  try {
    const response = await fetch(`/api/v1/findings/${key}/decisions`, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ details: { [detail]: value }, revision }),
    });
    if (!response.ok) throw new Error((await response.json()).detail);
    location.reload();
  } catch (error) {
    document.getElementById("case-error").textContent = `Not saved: ${error.message}`;
  }
}

for (const button of document.querySelectorAll("button[data-detail]")) {
  button.addEventListener("click", () => acceptDetail(button.dataset));
}
