from shopsearch.models import Turn
from tests.support.search_page import DESKTOP, expect


def test_facet_answer_reports_only_the_cards_that_were_on_screen(open_search):
    search_page = open_search("/search/", DESKTOP)
    expect(search_page.cards.first).to_have_attribute("data-ss-seen", "")
    ids = [card.get_attribute("data-ss-product") for card in search_page.cards.all()]
    option = search_page.prompt.locator(".ss-facet-option").first
    label = option.inner_text().strip()
    search_page.click(option)
    expect(search_page.chips).to_have_text([label])
    turn = Turn.objects.get(kind="facet")
    assert 0 < len(turn.seen_ids) < len(ids)
    assert turn.seen_ids == ids[: len(turn.seen_ids)]
