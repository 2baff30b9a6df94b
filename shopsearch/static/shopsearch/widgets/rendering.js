// Requests the image generated from a sketch, after the sketch's results are shown.

// Excludes the prompt, which the shopper may be about to answer.
const FRAGMENT_NAMES = ["remarks", "toolbar", "results"];

export function initSketchRendering(search) {
  const getPendingPanel = () => search.root.querySelector("[data-ss-render]");
  let isRequesting = false;

  async function requestRendering() {
    const panel = getPendingPanel();
    if (!panel || isRequesting || search.queue.pendingActions.length) return;
    isRequesting = true;
    const rendered = await search.sendBackgroundAction(
      { render: panel.dataset.ssRender },
      FRAGMENT_NAMES,
    );
    isRequesting = false;
    // The generated image is optional, so a failure only removes its placeholder.
    if (!rendered) getPendingPanel()?.remove();
  }

  search.root.addEventListener("shopsearch:idle", requestRendering);
  requestRendering();
}
