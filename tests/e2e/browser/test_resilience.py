from shopsearch.models import Session, Turn
from tests.support.search_page import ACTION_URL_GLOB, PHONE, expect


def test_back_and_reload_restore_the_search_and_a_product_view_is_recorded(open_search):
    search = open_search()
    initial_results = search.get_result_ids()
    assert not Session.objects.exists()
    search.submit_text("boots")
    search.click(search.get_button("More like this", search.cards.nth(2)))
    search.click(search.page.get_by_role("link", name="Show more"))
    results = search.get_result_ids()
    assert len(results) > 24

    session = search.get_session()
    assert str(session.id) not in search.page.url + search.page.content()
    assert str(session.id) not in search.page.evaluate("document.cookie")
    search.click(search.cards.last.get_by_role("link"), wait=False)
    search.page.wait_for_url("**/product/**")
    search.wait_until(session.turns.filter(kind="view", input__product=results[-1]).exists)

    for restore_page in (search.page.go_back, search.page.reload):
        restore_page()
        expect(search.cards).to_have_count(len(results))
        assert search.wait_until_idle().get_result_ids() == results
        expect(search.cards.last).to_be_in_viewport()
        expect(search.chips).to_have_count(2)

    search.page.go_back()
    expect(search.chips).to_have_count(0)
    assert search.wait_until_idle().get_result_ids() == initial_results
    search.page.go_forward()
    expect(search.chips).to_have_count(2)


def test_shop_search_box_creates_a_session_that_add_to_basket_completes(open_search):
    open_search("/search/?q=boots")
    assert not Session.objects.exists()

    search = open_search("/basket/")
    shop_input = search.page.get_by_role("combobox", name="Search the shop")
    shop_input.fill("boots")
    shop_input.press("Enter")
    search.page.wait_for_url("**/search/?s=*")
    session = search.get_session()
    search.click(search.cards.first.get_by_role("link"), wait=False)
    search.click(search.page.get_by_role("button", name="Add to"), wait=False)
    search.wait_until(session.turns.filter(kind="found").exists)


def test_shared_link_shows_the_search_and_an_action_copies_it(open_search):
    owner = open_search()
    owner.submit_text("red heels")
    recipient = open_search(owner.page.url)
    assert recipient.get_result_ids() == owner.get_result_ids()
    assert Session.objects.count() == 1

    recipient.click(recipient.get_button("Not this", recipient.cards.first))
    assert recipient.get_turn_kinds() == ["text", "dislike"]
    assert owner.get_turn_kinds() == ["text"]


def test_expired_session_restarts_and_preserves_the_text(open_search):
    search = open_search()
    search.submit_text("boots")
    Session.objects.all().delete()
    search.submit_text("black")
    expect(search.notice).to_contain_text("expired")
    expect(search.chips).to_have_count(0)
    expect(search.text_input).to_have_value("black")


def test_lost_response_preserves_the_input_and_a_retry_adds_one_turn(open_search):
    search = open_search()
    search.submit_text("boots")

    def drop_response(route):
        route.fetch()
        route.abort()

    search.page.route(ACTION_URL_GLOB, drop_response, times=1)
    search.submit_text("black")
    expect(search.notice).to_contain_text("did not get through")
    expect(search.text_input).to_have_value("black")
    assert search.get_turn_kinds() == ["text", "text"]
    search.click("Try again")
    expect(search.chips).to_have_text(["boots", "black"])
    expect(search.text_input).to_have_value("")
    assert search.get_turn_kinds() == ["text", "text"]


def test_sketch_can_be_retried_after_a_server_error(open_search):
    search = open_search("/search/#ss-sketch", PHONE)
    boot_outline = [
        (0.5, 0.2),
        (0.75, 0.2),
        (0.75, 0.8),
        (0.2, 0.8),
        (0.2, 0.7),
        (0.5, 0.6),
        (0.5, 0.2),
    ]
    search.draw_stroke(search.dialog.locator("canvas"), boot_outline)
    bad_gateway = {"status": 502, "content_type": "text/html", "body": "<h1>Bad gateway</h1>"}
    search.page.route(ACTION_URL_GLOB, lambda route: route.fulfill(**bad_gateway), times=1)
    search.click("Find it")
    search.click(search.get_button("Try again", search.dialog))
    expect(search.dialog).to_be_hidden()
    assert search.get_turn_kinds() == ["sketch"]


def test_hanging_request_can_be_retried(open_search):
    search = open_search()
    search.page.clock.install()
    search.page.route(ACTION_URL_GLOB, lambda route: None, times=1)
    search.submit_text("boots", wait=False)
    search.page.clock.fast_forward(6000)
    expect(search.notice).to_contain_text("longer than usual")
    search.click("Try again")
    expect(search.chips).to_have_text(["boots"])


def test_double_tap_adds_one_turn_at_any_latency(open_search):
    search = open_search(device=PHONE)
    search.submit_text("boots")
    search.select_prompt("pick")
    x, y = search.get_center(search.prompt.locator("[data-ss-product]").first)
    with search.intercept_requests() as routes:
        search.page.touchscreen.tap(x, y)
        search.wait_until(lambda: routes)
        search.page.touchscreen.tap(x + 90, y)
        routes[0].continue_()
        search.wait_until_idle()
    assert search.get_turn_kinds() == ["text", "pick"]

    # The second tap is dispatched after the response, with a timestamp 150 ms after the first.
    x, y = search.get_center(search.get_button("Not this", search.cards.first).first)
    search.page.evaluate("y => scrollTo(0, y - 300)", y)
    x, y = search.get_center(search.get_button("Not this", search.cards.first).first)
    cdp = search.page.context.new_cdp_session(search.page)
    start = search.page.evaluate("Date.now() / 1000")
    for timestamp in (start, start + 0.15):
        tap = {"x": x, "y": y, "button": "left", "clickCount": 1, "timestamp": timestamp}
        for phase in ("mousePressed", "mouseReleased"):
            cdp.send("Input.dispatchMouseEvent", tap | {"type": phase})
        search.wait_until_idle()
    assert search.get_turn_kinds() == ["text", "pick", "dislike"]


def test_queued_actions_are_sent_in_order(open_search):
    search = open_search()
    with search.intercept_requests(lambda request: "boots" in request.post_data) as routes:
        search.submit_text("boots", wait=False)
        search.submit_text("black", wait=False)
        search.text_input.fill("sued")
        search.wait_until(lambda: routes)
        assert not Turn.objects.exists()
        routes[0].continue_()
        expect(search.chips).to_have_text(["boots", "black"])
    expect(search.text_input).to_have_value("sued")
    assert Session.objects.count() == 1


def test_late_response_does_not_override_back_navigation(open_search):
    search = open_search()
    search.submit_text("boots")
    with search.intercept_requests(lambda request: "black" in request.post_data) as routes:
        search.submit_text("black", wait=False)
        search.wait_until(lambda: routes)
        search.page.go_back()
        expect(search.chips).to_have_count(0)
        search.complete_request(routes[0])
    expect(search.chips).to_have_count(0)


def test_late_suggestions_do_not_replace_newer_ones(open_search):
    search = open_search()
    options = search.page.get_by_role("listbox").get_by_role("option")
    with search.intercept_requests(
        lambda request: "q=boo" in request.url, "**/suggestions/**"
    ) as routes:
        search.text_input.fill("boo")
        search.wait_until(lambda: routes)
        search.text_input.fill("sanda")
        expect(options.first).to_contain_text("sandal", ignore_case=True)
        search.complete_request(routes[0])
    expect(options.first).to_contain_text("sandal", ignore_case=True)
