// Sends search actions and applies the server-rendered responses.
// The URL is the only client state, and never contains the secret session ID.

import { announceChanges, replaceFragments, trackPointerRelease } from "./fragments.js";
import { Notice } from "./notice.js";
import { postForm, RequestQueue } from "./request-queue.js";

const MAX_SEEN_COUNT = 200;

const getCurrentUrl = () => location.pathname + location.search;
// The share id changes with each turn; its first 8 digits identify the search.
const getShareId = (url) => new URL(url, location.href).searchParams.get("s")?.slice(0, 8);

export class SearchController {
  #version = 0; // Incremented by each action, to detect stale background responses.
  #renderedUrl = getCurrentUrl();
  #waitForPointerRelease;

  constructor(root) {
    this.root = root;
    this.form = root.querySelector("#ss-action-form");
    this.#waitForPointerRelease = trackPointerRelease(root);
    this.queue = new RequestQueue(this);
    this.notice = new Notice(root, () => this.queue.retry());

    addEventListener(
      "popstate",
      () => getCurrentUrl() !== this.#renderedUrl && this.#restoreFromHistory(),
    );
    const [navigation] = performance.getEntriesByType("navigation");
    const hasSameOriginReferrer = document.referrer.startsWith(`${location.origin}/`);
    if (
      navigation?.type === "back_forward" ||
      history.state?.shopsearch?.shown > this.#countCards()
    ) {
      // A page restored from the browser cache may lack the cards appended by "Show more".
      this.#restoreFromHistory();
    } else if (hasSameOriginReferrer && new URLSearchParams(location.search).get("q")) {
      // Create a session for a query from the shop's search box, but not for a crawler or reload.
      this.dispatch(this.form, { save: 1 }, { fragments: [], replaceHistory: true });
    }
  }

  /**
   * Enqueue a POST of `form` with `extraFields`. Options: `fragments`, the names to replace (default
   * all); `preservePosition`; `isLiveForm`, for a form that is still being edited; `replaceHistory`;
   * `dialog`, closed on success; `onSuccess`, called with the response document.
   */
  dispatch(form, extraFields = {}, options = {}) {
    const body = this.#buildFormData(form, extraFields);
    const signature = JSON.stringify(
      [...body].map(([name, value]) => (name === "key" ? "" : [name, value.size ?? value])),
    );
    this.#version += 1;
    this.notice.clear();
    this.queue.enqueue({ body, signature, ...options });
  }

  /** POST `form` with an image; `source` is a File or a canvas. */
  async uploadImage(form, source, type = "image/png", onSuccess = undefined) {
    this.setBusy(true);
    const image = source.toBlob
      ? await new Promise((resolve) => source.toBlob(resolve, type))
      : source;
    this.dispatch(form, { image }, { dialog: form.closest("dialog"), onSuccess });
  }

  /** POST `fields` without updating the page. The request outlives navigation. */
  async recordEvent(fields) {
    const version = this.#version;
    const body = this.#addRequestFields(this.#buildFormData(this.form, fields), "");
    const headers = { "Shopsearch-Parts": "1" };
    const options = { method: "POST", body, headers, keepalive: true };
    const response = await fetch(this.form.action, options).catch(() => null);
    if (response?.ok && version === this.#version) {
      this.#updateHistory(response.headers.get("Shopsearch-Address"), true);
    }
  }

  /** POST `fields` outside the queue, so as not to block it. Resolves with true on success. */
  async sendBackgroundAction(fields, fragments) {
    const version = this.#version;
    const body = this.#buildFormData(this.form, { ...fields, shown: this.saveScrollState() });
    const { status, response } = await this.sendAction({ body, key: "" });
    if (status !== 200) return false;
    if (version === this.#version) {
      replaceFragments(this.root, response, (name) => fragments.includes(name), true);
    } else if (this.notice.element.hidden) {
      // A newer action made this response stale.
      this.dispatch(this.form, {}, { fragments, preservePosition: true, replaceHistory: true });
    }
    return true;
  }

  /** Store the card count and scroll offset in `history.state`, and return the card count. */
  saveScrollState() {
    const shown = this.#countCards();
    history.replaceState({ ...history.state, shopsearch: { shown, top: scrollY } }, "");
    return shown;
  }

  async sendAction({ body, key, preservePosition }, signal) {
    if (preservePosition && !body.has("shown")) body.set("shown", this.saveScrollState());
    const request = await postForm(this.form.action, this.#addRequestFields(body, key), signal);
    await this.#waitForPointerRelease();
    return request;
  }

  setBusy(isBusy) {
    this.root.toggleAttribute("data-ss-busy", isBusy);
    if (!isBusy) this.root.dispatchEvent(new Event("shopsearch:idle"));
  }

  handleSlowResponse() {
    this.notice.show(this.root.dataset.ssSlow, true);
  }

  handleFailure(request) {
    const { status, response } = request;
    const notice = response?.querySelector("[data-ss-notice]");
    const message = notice?.querySelector("p").textContent ?? this.root.dataset.ssFailed;
    // A rejected first action still creates the session.
    const url = request.getResponseHeader("Shopsearch-Address");
    if (url && getShareId(url) && getShareId(url) !== getShareId(this.#renderedUrl))
      this.#updateHistory(url);
    if (status === 404 && notice) {
      this.dispatch(this.form, { new: 1 }, { onSuccess: () => this.notice.show(message, false) });
    } else {
      this.notice.show(message, !notice?.querySelector("[data-ss-retry]").hidden);
    }
  }

  handleSuccess(
    { fragments, preservePosition, isLiveForm, replaceHistory, dialog, onSuccess },
    request,
  ) {
    this.notice.clear();
    const responseDocument = request.response;
    this.#updateHistory(request.getResponseHeader("Shopsearch-Address"), replaceHistory);
    if (!isLiveForm) dialog?.close();
    // A response must not overwrite filter edits made after its request was sent.
    const isEditing =
      this.queue.pendingActions.some((action) => action.isLiveForm) ||
      this.root.querySelector("[open] [data-ss-typing]");
    const shouldReplace = (name) =>
      (fragments?.includes(name) ?? true) && !(isEditing && name === "filters");
    const changed = replaceFragments(
      this.root,
      responseDocument,
      shouldReplace,
      preservePosition || isLiveForm,
    );
    if (!replaceHistory) announceChanges(this.root, changed);
    if (!fragments && !preservePosition) {
      if (this.root.getBoundingClientRect().top < 0) this.root.scrollIntoView();
      this.saveScrollState();
    }
    onSuccess?.(responseDocument);
  }

  #countCards() {
    return this.root.querySelectorAll(".ss-card").length;
  }

  #buildFormData(form, extraFields) {
    const body = new FormData(form);
    for (const [name, value] of Object.entries(extraFields)) body.set(name, value);
    return body;
  }

  #addRequestFields(body, key) {
    body.set("page", this.#renderedUrl);
    body.set("key", key);
    body.delete("seen");
    const seenCards = [...this.root.querySelectorAll("[data-ss-seen]")].slice(-MAX_SEEN_COUNT);
    for (const card of seenCards) body.append("seen", card.dataset.ssProduct);
    return body;
  }

  /** Each search session has one history entry, so Back returns to the previous search. */
  #updateHistory(url, replaceHistory) {
    if (replaceHistory || getShareId(url) === getShareId(this.#renderedUrl))
      history.replaceState(history.state, "", url);
    else history.pushState(null, "", url);
    this.#renderedUrl = getCurrentUrl();
  }

  #restoreFromHistory() {
    const { shown = 0, top } = history.state?.shopsearch ?? {};
    this.queue.clear();
    this.#renderedUrl = getCurrentUrl();
    // The browser restores the scroll position itself, unless the page was too short for it.
    const needsScroll = shown > this.#countCards();
    const onSuccess = () => needsScroll && scrollTo({ top, behavior: "instant" });
    this.dispatch(
      this.form,
      { shown },
      { preservePosition: true, replaceHistory: true, onSuccess },
    );
  }
}
