// Menus, filters that apply on change, and suggestions for reaction terms.
for (const control of document.querySelectorAll(".bar .switch input, .bar select")) {
  control.addEventListener("change", () => control.form.requestSubmit());
}

function closeMenus(shouldClose) {
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = !shouldClose(menu);
}
document.addEventListener("click", (event) => closeMenus((menu) => !menu.contains(event.target)));
document.addEventListener("keydown", (event) => event.key === "Escape" && closeMenus(() => true));

const termList = document.getElementById("terms");
const response = termList && (await fetch("/api/v1/terms").catch(() => null));
if (response?.ok) {
  const terms = await response.json().catch(() => []);
  termList.append(...terms.map((term) => new Option("", term)));
}
