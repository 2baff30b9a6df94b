"""Dispatch a posted form to the `SearchController`."""

from django.http import HttpRequest, QueryDict

from shopsearch.storefront.controller import SearchController
from shopsearch.storefront.url_state import DISPLAY_PARAMS


def parse_action_form(request: HttpRequest) -> QueryDict:
    """Merge the POST data with `do`, the query string in the value of the submit button."""
    form = request.POST.copy()
    for name, values in QueryDict(request.POST.get("do", "")).lists():
        form.setlist(name, values)
    return form


def apply_action(controller: SearchController, form: QueryDict) -> None:
    url = controller.url
    if "new" in form:
        url, controller.session_id = url.reset_search(), ""
    if "kind" in form or "chip" in form:
        url = url.reset_display()
    if "sort" in form:
        url = url.without_params("offset")
    display_params = {name: str(form[name]) for name in DISPLAY_PARAMS if name in form}
    controller.url = url.with_params(**{"about": "", **display_params})
    # JavaScript appends the next page to the grid, so the URL keeps the first page's offset.
    controller.offset_override = str(form.get("more", ""))

    if "forget" in form:
        controller.clear_preferences()
    if "save" in form or form.get("about"):
        controller.ensure_session()
    if "chip" in form:
        controller.remove_chip(str(form["chip"]))
    if "undo" in form:
        controller.undo_turn(str(form["undo"]))
    if "render" in form:
        controller.render_sketch(str(form["render"]))
    if "kind" in form:
        controller.add_turn(form)
