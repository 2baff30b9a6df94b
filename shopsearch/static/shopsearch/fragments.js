// Replaces page fragments with server-rendered HTML, preserving focus and scroll positions.

const PRESS_TIMEOUT_MS = 700;
const CHIP_SCROLL_MARGIN_PX = 40;
const CONTROL_SELECTOR = "a[href], button, input:not([type=hidden]), select, summary";

const getVisibleControls = (fragment) =>
  [...fragment.querySelectorAll(CONTROL_SELECTOR)].filter((element) => element.offsetParent);

/** Return a key that identifies the same control in a replacement fragment. */
function getControlKey({ name, type, value, href, textContent }) {
  if (type === "checkbox" || type === "submit") return `${name}=${value}`;
  return name || href || textContent.replace(/\d/g, "").trim();
}

/** Replace and return the fragments whose name passes `shouldReplace`. */
export function replaceFragments(root, responseDocument, shouldReplace, preserveFocus) {
  const input = root.querySelector("[data-ss-words] [type=search]");
  input.placeholder = responseDocument.querySelector("[data-ss-placeholder]").dataset.ssPlaceholder;

  const fragments = [...root.querySelectorAll("[data-ss-part]")].filter((fragment) =>
    shouldReplace(fragment.dataset.ssPart),
  );
  const focused = document.activeElement;
  const focusedFragment = fragments.find((fragment) => fragment.contains(focused));
  const focusIndex = focusedFragment && getVisibleControls(focusedFragment).indexOf(focused);
  const getChips = () => [...root.querySelectorAll(".ss-chip")];
  const previousChipValues = getChips().map(({ value }) => value);

  for (const fragment of fragments) {
    replaceFragment(
      fragment,
      responseDocument.querySelector(`[data-ss-part="${fragment.dataset.ssPart}"]`),
    );
  }
  // In the single-row mobile layout, the new chip may be outside the scroll viewport.
  const addedChip = getChips().find(({ value }) => !previousChipValues.includes(value));
  if (addedChip) addedChip.closest("ul").scrollLeft = addedChip.offsetLeft - CHIP_SCROLL_MARGIN_PX;
  if (focusedFragment) {
    const controls = getVisibleControls(focusedFragment);
    const matchingControl = controls.find(
      (control) => getControlKey(control) === getControlKey(focused),
    );
    const nearest = matchingControl ?? controls[Math.min(focusIndex, controls.length - 1)];
    const heading = focusedFragment.querySelector("[data-ss-heading]");
    const next = preserveFocus ? (nearest ?? heading) : heading;
    (next ?? root.querySelector("[data-ss-heading]"))?.focus({ preventScroll: true });
  }
  return fragments;
}

function replaceFragment(fragment, replacement) {
  const getStatefulElements = () => [...fragment.querySelectorAll("[data-ss-keep]")];
  const savedStates = new Map(
    getStatefulElements().map((element) => [
      element.dataset.ssKeep,
      [element.open, element.scrollTop],
    ]),
  );
  fragment.replaceChildren(...replacement.childNodes);
  const restorable = getStatefulElements().filter((element) =>
    savedStates.has(element.dataset.ssKeep),
  );
  // Restore `open` first, since it determines the scroll height.
  for (const element of restorable) element.open = savedStates.get(element.dataset.ssKeep)[0];
  for (const element of restorable) element.scrollTop = savedStates.get(element.dataset.ssKeep)[1];
}

/** Copy the `data-ss-announce` text in `elements` to the ARIA live region. */
export function announceChanges(root, elements) {
  const sources = elements.flatMap((element) => [
    ...element.querySelectorAll("[data-ss-announce]"),
  ]);
  const lines = sources.map(({ textContent }) => {
    // Screen readers announce new nodes even if the text is unchanged.
    return Object.assign(document.createElement("span"), { textContent: `${textContent} ` });
  });
  const scope = root.querySelector("[open]:has([data-ss-status])") ?? root;
  scope.querySelector("[data-ss-status]").replaceChildren(...lines);
}

/** Return a getter for a pointer-release promise: replacing a pressed button drops its click. */
export function trackPointerRelease(root) {
  let released = null;
  root.addEventListener("pointerdown", () => {
    released = new Promise((resolve) => {
      // `click` fires after `pointerup`.
      const resolveAfterClick = () => setTimeout(resolve, 20);
      for (const type of ["pointerup", "pointercancel"])
        addEventListener(type, resolveAfterClick, { once: true });
      setTimeout(resolve, PRESS_TIMEOUT_MS);
    });
  });
  return () => released;
}
