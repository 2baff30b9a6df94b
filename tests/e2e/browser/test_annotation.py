from django.contrib.auth.models import Permission, User

from shopsearch.models import Judgement, Topic, TopicModel
from tests.support.annotator_client import make_shaft_oracle
from tests.support.search_page import expect

ANSWER_KEYS = {"left": "ArrowLeft", "same": "ArrowDown", "right": "ArrowRight"}


def test_attribute_is_annotated_with_the_keyboard(open_search, shoes):
    user = User.objects.create_user("ada", password="secret", is_staff=True)
    user.user_permissions.add(Permission.objects.get(codename="teach"))
    Topic.objects.filter(key="tall").update(budget=4)
    browser_page = open_search("/admin/shopsearch/lesson/")
    page = browser_page.page
    page.get_by_label("Username").fill("ada")
    page.get_by_label("Password").fill("secret")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="tall").press("Enter")
    expect(page.get_by_role("heading", name="Which is taller?")).to_be_visible()

    def get_displayed_pair():
        page.locator("#ss-annotation[aria-busy=false]").wait_for()
        return page.locator("figure").evaluate_all("nodes => nodes.map((node) => node.dataset.id)")

    first_pair = get_displayed_pair()
    width_script = "image => image.decode().then(() => image.naturalWidth)"
    assert page.locator("figure img").first.evaluate(width_script) > 160
    page.keyboard.press("ArrowLeft")
    assert get_displayed_pair() != first_pair
    page.keyboard.press("u")
    assert get_displayed_pair() == first_pair
    page.keyboard.press("s")
    expected_rows = []
    for _ in range(4):
        answer = make_shaft_oracle(shoes)(*(pair := get_displayed_pair()))
        expected_rows.append((*pair, {"left": 1, "same": 0, "right": -1}[answer]))
        page.keyboard.press(ANSWER_KEYS[answer])

    expect(page.get_by_text("The budget is spent.")).to_be_visible()
    expect(page.get_by_text("4 of 4")).to_be_visible()
    stored = Judgement.objects.order_by("pk").values_list("first", "second", "answer")
    assert list(stored) == [(*first_pair, None), *expected_rows]
    # Without a broker, the page's requests trigger the refit.
    browser_page.wait_until(TopicModel.objects.filter(topic__key="tall", answer_count=4).exists)
