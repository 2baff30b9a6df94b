"""The HTML search page."""
