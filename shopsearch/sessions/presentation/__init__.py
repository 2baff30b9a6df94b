"""Serialize a search result to the JSON that the API returns and the templates render."""
