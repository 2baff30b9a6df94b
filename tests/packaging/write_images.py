"""Render 12 product images into a directory, each named by its title. Run by .ci/wheel."""

import sys
from pathlib import Path

from catalog.synthetic_shoes import generate_shoes, render_shoe

if __name__ == "__main__":
    for shoe in list({shoe.style: shoe for shoe in generate_shoes(60, 0)}.values())[:12]:
        render_shoe(shoe).save(Path(sys.argv[1], f"{shoe.title}.png"))
