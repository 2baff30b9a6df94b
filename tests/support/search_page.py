"""A Playwright page object for the search page, which locates controls by accessible name."""

from contextlib import contextmanager
from urllib.parse import parse_qs, urlsplit

from shopsearch.models import Session
from shopsearch.sessions.turn_types import PROMPT_PRESENTERS

PHONE = {"viewport": {"width": 390, "height": 664}, "has_touch": True, "is_mobile": True}
DESKTOP = {"viewport": {"width": 1280, "height": 800}}
ACTION_URL_GLOB = "**/act/**"
# The page ignores a second click within this interval and distance.
DOUBLE_TAP_MS, DOUBLE_TAP_PX = 360, 40


def expect(locator):
    from playwright.sync_api import expect

    return expect(locator)


class SearchPage:
    def __init__(self, page, device, options):
        self.page = page
        self.has_touch = device.get("has_touch", False)
        self.has_javascript = options.get("java_script_enabled", True)
        self.errors = []
        self.requested_urls = []
        self.text_input = page.locator("[data-ss-words] [type=search]")
        self.cards = page.locator("[data-ss-grid] > [data-ss-product]")
        self.chips = page.locator(".ss-chip")
        self.prompt = page.locator("[data-ss-prompt]")
        self.dialog = page.get_by_role("dialog")
        self.notice = page.locator("[data-ss-notice]")
        self._last_click = None
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("console", self._record_console_error)
        page.on("request", lambda request: self.requested_urls.append(request.url))

    def _record_console_error(self, message):
        if message.type == "error" and "Failed to load resource" not in message.text:
            self.errors.append(message.text)

    def open_path(self, path):
        self.page.goto(path)
        return self.wait_until_idle()

    def wait_until_idle(self):
        if self.has_javascript and self.page.locator("[data-ss-search]").count():
            self.page.locator("[data-ss-search=ready]:not([data-ss-busy])").wait_for()
        self.page.wait_for_load_state()
        return self

    def get_button(self, name, within=None):
        return (within or self.page).get_by_role("button", name=name, exact=True)

    def click(self, target, wait=True):
        target = self.get_button(target) if isinstance(target, str) else target
        target.scroll_into_view_if_needed()
        point, last = self.get_center(target), self._last_click
        if last and all(abs(a - b) < DOUBLE_TAP_PX for a, b in zip(point, last, strict=True)):
            self.page.wait_for_timeout(DOUBLE_TAP_MS)
        self._last_click = point
        (target.tap if self.has_touch else target.click)()
        if wait:
            self.wait_until_idle()

    def get_center(self, target):
        box = target.bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def submit_text(self, text, wait=True):
        self.text_input.fill(text)
        self.text_input.press("Enter")
        if wait:
            self.wait_until_idle()

    def select_prompt(self, kind):
        if self.prompt.get_attribute("data-ss-prompt") != kind:
            self.click(self.get_button(str(PROMPT_PRESENTERS[kind].tab_label), self.prompt))
        expect(self.prompt).to_have_attribute("data-ss-prompt", kind)

    def draw_stroke(self, canvas, points):
        """Draw through `points`, given as fractions of `canvas`, with touch or mouse events."""
        box = canvas.bounding_box()
        path = [(box["x"] + x * box["width"], box["y"] + y * box["height"]) for x, y in points]
        if self.has_touch:
            cdp = self.page.context.new_cdp_session(self.page)
            for step, (x, y) in enumerate(path):
                touch = {"type": "touchMove" if step else "touchStart"}
                cdp.send("Input.dispatchTouchEvent", touch | {"touchPoints": [{"x": x, "y": y}]})
            self.page.wait_for_timeout(100)  # A `touchEnd` at nonzero velocity starts a fling.
            cdp.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
            return
        self.page.mouse.move(*path[0])
        self.page.mouse.down()
        for point in path[1:]:
            self.page.mouse.move(*point)
        self.page.mouse.up()

    @contextmanager
    def intercept_requests(self, predicate=lambda request: True, url=ACTION_URL_GLOB):
        """Yield a list of the routes that match `predicate`. Each is paused until it is resumed."""
        routes = []
        self.page.route(
            url,
            lambda route: routes.append(route) if predicate(route.request) else route.continue_(),
        )
        yield routes
        self.page.unroute(url)

    def complete_request(self, route):
        """Resume `route`, and wait until the page has aborted it or handled its response."""
        route.continue_()
        if response := route.request.response():
            response.finished()
        self.page.evaluate("new Promise((resolve) => requestIdleCallback(resolve))")

    def wait_until(self, condition):
        for _ in range(400):
            if condition():
                return
            self.page.wait_for_timeout(50)
        raise AssertionError(f"{condition} was still false after 20 s.")

    def get_result_ids(self):
        return self.cards.evaluate_all("cards => cards.map(card => card.dataset.ssProduct)")

    def get_session(self):
        return Session.objects.get(shares=parse_qs(urlsplit(self.page.url).query)["s"][0])

    def get_turn_kinds(self):
        return [turn.kind for turn in self.get_session().turns.order_by("number")]
