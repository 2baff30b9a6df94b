import io
import math

import cv2
import numpy as np
from PIL import Image

from shopsearch.core.sketch import config
from shopsearch.models import Session
from shopsearch.scheduler.dispatch import run_until_finished
from tests.support.search_page import PHONE, expect

SQUARE = [(0.2, 0.2), (0.8, 0.2), (0.8, 0.8), (0.2, 0.8), (0.2, 0.2)]
GROUND_TRUTH = {"high-heeled": lambda shoe: shoe.heel / 2, "tall": lambda shoe: shoe.shaft / 5}


def trace_outline(shoe):
    """Return the contour of `shoe` as normalized points with Gaussian noise."""
    mask = (np.asarray(shoe.image.convert("L")) < 200).astype(np.uint8)
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    contour = max(contours, key=len)[:, 0] / mask.shape[0]
    points = contour[:: len(contour) // 44]
    points = points + np.random.default_rng(0).normal(0, 0.004, points.shape)
    return [*points.tolist(), points[0].tolist()]


def find_shoe(shoes, product):
    return next(
        shoe for shoe in shoes if any(document.id == product for document in shoe.documents)
    )


def compare_shoes(target, reference, attribute):
    """Answer from the generator parameters; "same" if `attribute` has no ground truth."""
    get_value = GROUND_TRUTH.get(attribute, lambda shoe: 0)
    difference = get_value(target) - get_value(reference)
    return "same" if abs(difference) < 1 else "more" if difference > 0 else "less"


def compute_dissimilarity(a, b):
    distance = math.hypot(*(get_value(a) - get_value(b) for get_value in GROUND_TRUTH.values()))
    return distance + 2 * (a.style != b.style) + (a.color != b.color)


def count_stroke_pixels(canvas):
    """Return the number of non-white pixels."""
    return canvas.evaluate(
        """canvas => {
            const { width, height } = canvas;
            const { data } = canvas.getContext("2d").getImageData(0, 0, width, height);
            return new Uint32Array(data.buffer).filter(pixel => pixel !== 0xffffffff).length;
        }"""
    )


def test_sketch_comparison_question_and_pick_find_the_target(open_search, device, shoes):
    search = open_search(device=device)
    initial_groups = {find_shoe(shoes, product).group for product in search.get_result_ids()[:12]}
    target = max(
        (s for s in shoes if s.group not in initial_groups), key=lambda s: s.shaft + 2 * s.heel
    )

    search.click("Draw it")
    search.draw_stroke(search.dialog.locator("canvas"), trace_outline(target))
    search.click("Find it")
    expect(search.chips).to_have_count(1)

    reference_card = search.cards.nth(9)
    reference = find_shoe(shoes, reference_card.get_attribute("data-ss-product"))
    search.click(search.get_button("Like this, but…", reference_card))
    choice = f"attribute=tall&answer={compare_shoes(target, reference, 'tall')}"
    search.click(search.dialog.locator(f"button[value*='{choice}']"))

    search.select_prompt("question")
    question = search.prompt.locator("[data-ss-attribute]")
    pivot = find_shoe(shoes, question.get_attribute("data-ss-product"))
    answer = compare_shoes(target, pivot, question.get_attribute("data-ss-attribute"))
    search.click(question.locator(f"button[value*='answer={answer}']"))

    search.select_prompt("pick")
    choices = search.prompt.locator("[data-ss-product]").all()
    candidates = [find_shoe(shoes, choice.get_attribute("data-ss-product")) for choice in choices]
    search.click(choices[np.argmin([compute_dissimilarity(target, shoe) for shoe in candidates])])

    groups = [find_shoe(shoes, product).group for product in search.get_result_ids()]
    assert target.group in groups[:4]
    search.click(search.get_button("Like this, but…", search.cards.nth(groups.index(target.group))))
    expect(search.dialog).to_contain_text("Why it matches")
    search.click("This is it")
    expect(search.page.locator(".ss-found")).to_contain_text(target.title)
    assert search.get_turn_kinds() == ["sketch", "compare", "compare", "pick", "found"]


def test_generated_image_loads_without_blocking_other_actions(
    open_search, shop, shoes, monkeypatch
):
    tiny_config = config.SketchTrainingConfig(
        8, 8, 4, image_size=64, base_channels=8, depth=4, batch_size=4, step_count=2
    )
    for name in ("CPU_CONFIG", "GPU_CONFIG"):
        monkeypatch.setattr(config, name, tiny_config)
    run_until_finished(shop, "sketch")

    search = open_search("/search/#ss-sketch", PHONE)
    search.draw_stroke(search.dialog.locator("canvas"), trace_outline(shoes[0])[::2])
    with search.intercept_requests(
        lambda request: b'"render"' in (request.post_data_buffer or b"")
    ) as routes:
        search.click("Find it")
        search.wait_until(lambda: routes)
        late_response = routes[0].fetch()
        disliked_id = search.get_result_ids()[0]
        search.click(search.get_button("Not this", search.cards.first))
        routes[0].fulfill(response=late_response)
        image = search.page.get_by_role("img", name="generated from your drawing")
        expect(image).to_be_visible()
    search.wait_until(lambda: image.evaluate("image => image.naturalWidth"))
    assert disliked_id not in search.get_result_ids()


def test_each_prompt_and_the_first_results_fit_a_phone_viewport(open_search):
    search = open_search(device=PHONE)
    search.submit_text("boots")
    for kind in ("pick", "question", "compare"):
        search.select_prompt(kind)
        assert search.prompt.bounding_box()["y"] > 0
        assert search.cards.first.bounding_box()["y"] < PHONE["viewport"]["height"] - 90
        assert search.page.evaluate("document.documentElement.scrollWidth") == 390

    search.click("Just browsing: hide the questions")
    search.submit_text("black")
    expect(search.prompt).to_have_count(0)
    search.click("Help me find it")
    expect(search.prompt).to_be_visible()


def test_sketch_pad_supports_colors_eraser_clear_and_undo(open_search):
    search = open_search("/search/#ss-sketch")
    canvas = search.dialog.locator("canvas")
    expect(search.get_button("Find it")).to_be_disabled()
    search.dialog.get_by_role("radio", name="Red").check()
    search.draw_stroke(canvas, SQUARE)
    full_count = count_stroke_pixels(canvas)
    image = np.asarray(Image.open(io.BytesIO(canvas.screenshot())).convert("RGB"))
    assert (image == (0xD6, 0x28, 0x28)).all(axis=-1).any()

    search.dialog.get_by_role("radio", name="Eraser").check()
    search.draw_stroke(canvas, [(0.5, 0.05), (0.5, 0.5), (0.5, 0.95)])
    erased_count = count_stroke_pixels(canvas)
    assert 0 < erased_count < full_count
    search.click("Clear")
    assert count_stroke_pixels(canvas) == 0
    search.click("Undo")
    assert count_stroke_pixels(canvas) == erased_count
    search.page.keyboard.press("Control+z")
    assert count_stroke_pixels(canvas) == full_count


def test_photo_is_cropped_to_the_item(open_search, device, shoes):
    target, distractor = max(shoes, key=lambda s: s.heel), max(shoes, key=lambda s: s.shaft)
    composite = Image.fromarray(np.hstack([distractor.image, target.image]))
    composite.save(file := io.BytesIO(), "JPEG")
    search = open_search(device=device)
    search.click("Use a photo")
    photo = {"name": "street.jpg", "mimeType": "image/jpeg", "buffer": file.getvalue()}
    search.dialog.get_by_label("Choose a picture").set_input_files(photo)
    stage = search.dialog.locator("[data-ss-stage]")
    expect(stage).to_be_visible()
    if search.has_touch:
        search.draw_stroke(stage, [(0.01, 0.01), (0.2, 0.01), (0.5, 0.01)])
    else:
        search.get_button("Top left corner").focus()
        for _ in range(25):
            search.page.keyboard.press("ArrowRight")
    search.click("Find it")
    expect(search.chips).to_have_count(1)
    assert find_shoe(shoes, search.get_result_ids()[0]).group == target.group


def test_image_can_be_pasted_or_dropped_and_an_invalid_file_shows_an_error(open_search, shoes):
    search = open_search()
    transfer_script = """(root, [type, bytes]) => {
        const files = new DataTransfer();
        files.items.add(new File([new Uint8Array(bytes)], "picture"));
        const options = { bubbles: true, clipboardData: files, dataTransfer: files };
        root.dispatchEvent(new (type === "paste" ? ClipboardEvent : DragEvent)(type, options));
    }"""
    root = search.page.locator("[data-ss-search]")
    root.evaluate(transfer_script, ["drop", list(b"not a picture")])
    expect(search.dialog.get_by_role("alert")).to_contain_text("picture")
    expect(search.get_button("Try again")).to_be_hidden()

    shoes[3].image.save(file := io.BytesIO(), "JPEG")
    root.evaluate(transfer_script, ["paste", list(file.getvalue())])
    search.click("Find it")
    expect(search.chips).to_have_count(1)
    assert find_shoe(shoes, search.get_result_ids()[0]).group == shoes[3].group
    assert Session.objects.count() == 1


def test_typed_filters_become_chips_and_empty_results_suggest_one_to_remove(open_search, shoes):
    search = open_search()
    search.submit_text("ankle boots, size 39, under 120")
    expect(search.chips).to_have_count(3)
    for product in search.get_result_ids():
        assert product.endswith("-39")
        assert find_shoe(shoes, product).price <= 120

    search.submit_text("under 2")
    expect(search.cards).to_have_count(0)
    search.click(search.page.get_by_role("button", name="Drop “Up to").first)
    expect(search.chips).to_have_count(2)
    search.click(search.chips.filter(has_text="39"))
    expect(search.chips).to_have_text(["ankle boots"])
    search.click("Start over")
    expect(search.chips).to_have_count(0)


def test_filters_apply_immediately_and_sorted_paging_reaches_every_product(open_search, shoes):
    search = open_search(device=PHONE)
    group_count = len({shoe.group for shoe in shoes})
    search.page.get_by_label("Sort by").select_option("price")
    search.wait_until_idle()
    while (more_link := search.page.get_by_role("link", name="Show more")).count():
        search.click(more_link)
    prices = [find_shoe(shoes, product).price for product in search.get_result_ids()]
    assert len(set(search.get_result_ids())) == group_count
    assert prices == sorted(prices)

    search.click("Filters")
    brand = search.dialog.locator("label:has([name='facet.brand'])").first
    name, count = brand.locator("input").input_value(), int(brand.locator("small").text_content())
    search.click(brand)
    expect(search.dialog.get_by_role("checkbox", checked=True)).to_have_count(1)
    search.click(search.dialog.get_by_role("button", name=f"Show {count} product"))
    assert [find_shoe(shoes, product).brand for product in search.get_result_ids()] == [
        name
    ] * count


def test_price_range_is_applied_by_the_click_that_blurs_its_field(open_search, shoes):
    search = open_search()
    search.click("Filters")
    search.dialog.get_by_label("At least").fill("80")
    search.dialog.get_by_label("At most").press_sequentially("120", delay=60)
    search.dialog.get_by_role("button", name="Show").click(delay=300)
    expect(search.dialog).to_be_hidden()
    expect(search.chips).to_have_count(2)
    assert {
        80 <= find_shoe(shoes, product).price <= 120 for product in search.get_result_ids()
    } == {True}


def test_suggestions_complete_text_and_spelling_is_corrected(open_search):
    search = open_search()
    search.text_input.press_sequentially("sanda")
    options = search.page.get_by_role("listbox").get_by_role("option")
    expect(options.first).to_contain_text("sandal", ignore_case=True)
    search.text_input.press("ArrowDown")
    search.text_input.press("Enter")
    expect(search.chips).to_contain_text(["sandal"], ignore_case=True)

    search.text_input.fill("lofers")
    search.click(options.filter(has_text="Start a new search"))
    expect(search.chips).to_contain_text(["loafer"])
    search.click("Search for “lofers” instead")
    expect(search.chips).to_have_text(["lofers"])


def test_suggested_product_has_an_image_and_price_and_opens_its_page(open_search):
    search = open_search(device=PHONE)
    search.text_input.fill("sa")
    expect(search.page.get_by_role("option", name="Category").first).to_contain_text("Sandal")
    product = search.page.locator(".ss-suggested-product").last
    expect(product.locator("img")).to_have_js_property("naturalWidth", 160)
    expect(product).to_contain_text("$")
    title = product.locator("span").text_content()
    search.text_input.press("ArrowUp")
    expect(product).to_have_attribute("aria-selected", "true")
    search.text_input.press("Enter")
    expect(search.page.get_by_role("heading", level=1)).to_have_text(title)


def test_text_questions_and_picks_work_without_javascript(open_search, shoes):
    search = open_search(device=PHONE, java_script_enabled=False)
    search.submit_text("boots")
    expect(search.chips).to_have_text(["boots"])
    assert "boot" in search.cards.first.text_content().lower()
    search.select_prompt("question")
    search.click("About the same")
    expect(search.chips).to_have_count(2)
    search.select_prompt("pick")
    search.click(search.prompt.locator("[data-ss-product]").first)
    expect(search.chips).to_have_count(3)
    search.click(search.get_button("Like this, but…", search.cards.first))
    search.click("This is it")
    expect(search.page.locator(".ss-found")).to_be_visible()
    search.page.reload()
    assert search.get_turn_kinds() == ["text", "compare", "pick", "found"]

    search.click("Use a photo")
    photo = {"name": "shoe.png", "mimeType": "image/png", "buffer": shoes[0].png}
    search.dialog.get_by_label("Choose a picture").set_input_files(photo)
    search.click("Find it")
    expect(search.chips).to_have_count(4)
