import gzip

import pytest
from django.conf import settings

from tests.support.dependencies import require_dependency
from tests.support.search_page import DESKTOP, PHONE, expect

AXE_PATH = settings.BASE_DIR / "node_modules" / "axe-core" / "axe.min.js"
AUDIT_SCRIPT = """async () => {
    // All cards have the same markup, and color contrast checks are slow.
    const context = { exclude: [".ss-card:nth-child(n + 3)", ".ss-values label:nth-child(n + 3)"] };
    const options = { rules: { "target-size": { enabled: true } }, resultTypes: ["violations"] };
    const { violations } = await axe.run(context, { ...options, preload: false });
    return violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`));
}"""


@pytest.mark.parametrize(
    ("device", "scheme"),
    [(PHONE, "light"), (DESKTOP, "dark")],
    ids=["phone-light", "desktop-dark"],
)
def test_no_state_has_an_axe_violation(open_search, shoes, device, scheme):
    require_dependency(AXE_PATH.exists(), "axe-core (npm ci)")
    search = open_search(device=device, color_scheme=scheme)
    search.page.evaluate(AXE_PATH.read_text())
    violations = {}

    def audit_state(state, then_close=False):
        violations[state] = search.page.evaluate(AUDIT_SCRIPT)
        if then_close:
            search.page.keyboard.press("Escape")

    audit_state("initial")
    search.submit_text("red lofers size 39")
    for kind in ("pick", "question", "compare"):
        search.select_prompt(kind)
        audit_state(kind)
    search.click(search.get_button("Like this, but…", search.cards.first))
    audit_state("about", then_close=True)
    search.click(search.page.get_by_role("button", name="Filters"))
    audit_state("filters", then_close=True)
    search.click("Draw it")
    audit_state("sketch", then_close=True)
    search.click("Use a photo")
    audit_state("photo")
    photo = {"name": "shoe.png", "mimeType": "image/png", "buffer": shoes[0].png}
    search.dialog.get_by_label("Choose a picture").set_input_files(photo)
    expect(search.get_button("Top left corner")).to_be_visible()
    audit_state("crop", then_close=True)
    search.submit_text("under 2")
    search.submit_text("x" * 2000)
    search.text_input.fill("boo")
    expect(search.page.get_by_role("listbox")).to_be_visible()
    audit_state("no results, an error and suggestions")
    assert {state: items for state, items in violations.items() if items} == {}


def test_keyboard_search_preserves_focus_and_announces_updates(open_search):
    search = open_search()
    keyboard, focused = search.page.keyboard, search.page.locator(":focus")
    status = search.page.get_by_role("status").first

    def focus_with_tab(control):
        for _ in range(80):
            if control.evaluate("control => control === document.activeElement"):
                return
            keyboard.press("Tab")
        raise AssertionError(f"{control} was not focused after 80 Tab presses.")

    def activate_control(control):
        focus_with_tab(control)
        keyboard.press("Enter")
        search.wait_until_idle()

    focus_with_tab(search.text_input)
    keyboard.type("boots\n")
    expect(status).to_contain_text("products")
    expect(search.text_input).to_be_focused()

    if search.prompt.get_attribute("data-ss-prompt") != "question":
        activate_control(search.get_button("Ask me"))
    expect(status).to_contain_text("than this one?")
    activate_control(search.get_button("About the same"))
    expect(search.prompt.get_by_role("heading")).to_be_focused()

    refine_button = search.get_button("Like this, but…", search.cards.first)
    activate_control(refine_button)
    expect(search.dialog.locator(":focus")).to_have_count(1)
    keyboard.press("Escape")
    expect(refine_button).to_be_focused()

    first_id = search.get_result_ids()[0]
    activate_control(search.get_button("Not this", search.cards.first))
    assert search.get_result_ids()[0] != first_id
    expect(focused).to_have_accessible_name("Not this")

    search.get_button("Filters").focus()
    keyboard.press("Enter")
    checkbox = search.dialog.get_by_role("checkbox").first
    focus_with_tab(checkbox)
    keyboard.press("Space")
    expect(search.chips).to_have_count(4)
    expect(search.dialog.get_by_role("checkbox", checked=True)).to_be_focused()
    keyboard.press("Escape")
    expect(focused).to_have_accessible_name("Filters 1")
    assert search.get_turn_kinds() == ["text", "compare", "dislike", "filter"]


def test_assets_are_small_and_the_layout_does_not_shift(open_search):
    search = open_search("/search/?q=boots", PHONE)
    assets = {url for url in search.requested_urls if url.endswith((".js", ".css"))}
    compressed_bytes = sum(
        len(gzip.compress(search.page.request.get(url).body())) for url in assets
    )
    assert any(url.endswith("sketch.js") for url in assets)
    assert compressed_bytes < 60_000

    layout_shift_script = """() => {
        const observer = new PerformanceObserver(() => {});
        observer.observe({ type: "layout-shift", buffered: true });
        return observer.takeRecords().reduce((sum, { value }) => sum + value, 0);
    }"""
    assert search.page.evaluate(layout_shift_script) < 0.01
    images = search.cards.locator("img")
    assert images.first.evaluate("image => image.currentSrc").endswith("width=320")
    expect(images.last).to_have_attribute("loading", "lazy")
