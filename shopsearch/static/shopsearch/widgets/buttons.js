// Action buttons (picks, answers, likes, chips, skips), whose value encodes their form fields.

const DOUBLE_TAP_MS = 350;
const DOUBLE_TAP_PX = 30;

export function initButtons(search) {
  const { root, form } = search;

  // Suppress the second tap of a double tap: a response may have replaced the element under it.
  let lastTap = null;
  root.addEventListener(
    "click",
    (event) => {
      const { clientX: x, clientY: y, timeStamp, detail, target } = event;
      const isWithinInterval = lastTap && timeStamp - lastTap.timeStamp < DOUBLE_TAP_MS;
      if (detail && isWithinInterval && Math.hypot(x - lastTap.x, y - lastTap.y) < DOUBLE_TAP_PX) {
        event.preventDefault();
        event.stopPropagation();
      } else {
        const actionElement = target.closest(
          "[name=do], [commandfor], [data-ss-submit], [data-ss-more]",
        );
        lastTap = detail && actionElement ? { x, y, timeStamp } : null;
      }
    },
    true,
  );

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const button = event.submitter;
    const prompt = button.closest("[data-ss-prompt]");
    // Allow one pending answer per prompt.
    if (prompt && search.queue.pendingActions.some((action) => action.prompt === prompt)) return;

    const fragments = button.dataset.ssUpdates?.split(" ");
    const preservePosition = "ssStay" in button.dataset;
    const isLiveForm = "ssLive" in button.dataset;
    const dialog = button.closest("dialog");
    const onSuccess = () =>
      fragments?.includes("about") && root.querySelector("#ss-about").showModal();
    for (const other of root.querySelectorAll(".ss-pressed")) other.classList.remove("ss-pressed");
    button.classList.add("ss-pressed");
    search.dispatch(
      form,
      { do: button.value },
      { fragments, preservePosition, isLiveForm, prompt, dialog, onSuccess },
    );
  });
}
