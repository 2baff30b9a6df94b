// Shows request errors, with a retry button for transient ones.

export class Notice {
  constructor(root, onRetry) {
    this.root = root;
    this.element = root.querySelector("[data-ss-notice]");
    this.anchor = this.element.nextElementSibling;
    this.retryButton = this.element.querySelector("[data-ss-retry]");
    this.retryButton.addEventListener("click", () => {
      this.clear();
      onRetry();
    });
    this.element.querySelector("[data-ss-dismiss]").addEventListener("click", () => this.clear());
    root.addEventListener("close", () => this.#reparent(), true);
  }

  show(message, isRetryable) {
    this.#reparent();
    this.element.hidden = false;
    this.element.querySelector("p").textContent = message;
    this.retryButton.hidden = !isRetryable;
  }

  clear() {
    const hadFocus = this.element.contains(document.activeElement);
    this.element.hidden = true;
    this.element.querySelector("p").textContent = "";
    this.anchor.before(this.element);
    if (hadFocus) this.root.querySelector("[data-ss-heading]")?.focus({ preventScroll: true });
  }

  /** Move the notice into the open modal dialog, if any, since everything outside it is inert. */
  #reparent() {
    const dialog = this.root.querySelector("dialog[open]");
    if (dialog) dialog.append(this.element);
    else this.anchor.before(this.element);
  }
}
