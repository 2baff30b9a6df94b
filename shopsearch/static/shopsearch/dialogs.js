// `commandfor` opens dialogs natively. This adds a polyfill, URL fragments and backdrop dismissal.

export function initDialogs({ root }) {
  let pointerDownTarget = null;
  root.addEventListener("pointerdown", ({ target }) => {
    pointerDownTarget = target;
  });
  root.addEventListener("click", (event) => {
    if (event.defaultPrevented) return;
    const { target } = event;
    // A stroke that ends outside the canvas must not count as a backdrop click.
    if (target.matches("dialog") && target === pointerDownTarget) target.close();
    const button = target.closest("[commandfor], [data-ss-close]");
    if (!button) return;
    event.preventDefault();
    if (button.getAttribute("command") !== "show-modal") button.closest("dialog").close();
    else document.getElementById(button.getAttribute("commandfor")).showModal();
  });
  // The button that opened a dialog may have been replaced while it was open.
  root.addEventListener(
    "close",
    ({ target }) => {
      const { activeElement } = document;
      if (activeElement !== document.body && !target.contains(activeElement)) return;
      const opener = target.id === "ss-filters" && root.querySelector("[commandfor=ss-filters]");
      (opener || root.querySelector("[data-ss-heading]"))?.focus({ preventScroll: true });
    },
    true,
  );

  function openDialogFromHash() {
    if (!["#ss-sketch", "#ss-photo"].includes(location.hash)) return;
    root.querySelector(location.hash).showModal();
    history.replaceState(history.state, "", location.pathname + location.search);
  }
  addEventListener("hashchange", openDialogFromHash);
  openDialogFromHash();
}
