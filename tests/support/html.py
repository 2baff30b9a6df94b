"""Parse the search page and submit its action form, as a browser without JavaScript does."""

import html
import re


def find_values(response, pattern):
    return [html.unescape(value) for value in re.findall(pattern, response.text)]


def get_card_ids(response):
    return find_values(response, r'class="ss-card" data-ss-product="([^"]*)"')


def get_chip_labels(response):
    return find_values(response, r'aria-label="Remove: ([^"]*)"')


def submit_form(client, response, **fields):
    action = find_values(response, r'<form id="ss-action-form" method="post" action="([^"]*)"')[0]
    hidden_fields = {
        name: find_values(response, rf'name="{name}" value="([^"]*)"')[0]
        for name in ("csrfmiddlewaretoken", "page", "key")
    }
    return client.post(action, hidden_fields | fields, follow=True)
