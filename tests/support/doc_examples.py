import re
from pathlib import Path


def read_api_example(heading, language, page="api.md"):
    """Return the first `language` code block after `heading` in the docs `page`."""
    markdown = (Path(__file__).parents[2] / "docs" / page).read_text()
    return re.search(rf"## {heading}\n.*?```{language}\n(.*?)```", markdown, re.DOTALL)[1]
