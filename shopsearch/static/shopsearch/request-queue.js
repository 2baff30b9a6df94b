// Sends actions serially, so that a late response cannot overwrite a newer one.
// An action keeps its idempotency key until it succeeds, so a retry is applied once.

const SLOW_MS = 5000;
const TIMEOUT_MS = 45000;

const createIdempotencyKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/** POST `body` to `url`. Resolves with the XMLHttpRequest, whose `response` is a Document. */
export function postForm(url, body, signal) {
  // Unlike fetch with DOMParser, this is allowed by a policy that requires Trusted Types.
  const request = new XMLHttpRequest();
  request.open("POST", url);
  request.setRequestHeader("Shopsearch-Parts", "1");
  request.responseType = "document";
  request.timeout = TIMEOUT_MS;
  signal?.addEventListener("abort", () => request.abort());
  return new Promise((resolve) => {
    request.addEventListener("loadend", () => resolve(request));
    request.send(body);
  });
}

export class RequestQueue {
  pendingActions = [];
  #failedActions = [];
  #activeRequest = null;

  /** `client` implements `sendAction`, `setBusy` and the `handle*` callbacks. */
  constructor(client) {
    this.client = client;
  }

  enqueue(action) {
    const hasSameSignature = ({ signature }) => signature === action.signature;
    // A live form sends its full state, so only a repeat of the last action is a duplicate.
    if (
      action.isLiveForm
        ? this.pendingActions.slice(-1).some(hasSameSignature)
        : this.pendingActions.some(hasSameSignature)
    )
      return;
    this.pendingActions.push({
      ...action,
      key: this.#failedActions.find(hasSameSignature)?.key ?? createIdempotencyKey(),
    });
    this.#failedActions = [];
    if (!this.#activeRequest) this.#sendNext();
  }

  retry() {
    this.#activeRequest?.abort();
    this.pendingActions.unshift(...this.#failedActions.splice(0));
    this.#sendNext();
  }

  clear() {
    this.pendingActions = [];
    this.#failedActions = [];
    this.retry();
  }

  async #sendNext() {
    const [action] = this.pendingActions;
    this.#activeRequest = null;
    this.client.setBusy(Boolean(action));
    if (!action) return;

    this.#activeRequest = new AbortController();
    const { signal } = this.#activeRequest;
    const timer = setTimeout(() => this.client.handleSlowResponse(), SLOW_MS);
    const request = await this.client.sendAction(action, signal);
    clearTimeout(timer);
    if (signal.aborted) return;

    if (request.status === 200 && request.response?.querySelector("[data-ss-part]")) {
      this.pendingActions.shift();
      this.client.handleSuccess(action, request);
    } else {
      this.#failedActions = this.pendingActions.splice(0);
      this.client.handleFailure(request);
    }
    this.#sendNext();
  }
}
