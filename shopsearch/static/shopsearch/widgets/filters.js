// Submits the filter and sort forms on change.

export function initFilters(search) {
  search.root.addEventListener("input", ({ target }) => {
    if (target.type === "number") target.form.toggleAttribute("data-ss-typing", true);
    if (!target.matches("[data-ss-find]")) return;
    const query = target.value.trim().toLowerCase();
    for (const checkbox of target.closest("details").querySelectorAll("[type=checkbox]")) {
      checkbox.closest("label").hidden = !checkbox.value.toLowerCase().includes(query);
    }
  });

  for (const type of ["change", "submit"]) {
    search.root.addEventListener(type, (event) => {
      const form = event.target.closest("form[data-ss-live]");
      if (!form) return;
      event.preventDefault();
      if (event.target.matches("[data-ss-find]")) return;
      form.removeAttribute("data-ss-typing");
      if (form.reportValidity()) search.dispatch(form, {}, { isLiveForm: true });
    });
  }
}
