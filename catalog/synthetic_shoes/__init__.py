"""Procedurally rendered shoes: images for the demo, with ground-truth parameters for tests."""

from catalog.synthetic_shoes.generator import generate_shoes
from catalog.synthetic_shoes.renderer import render_shoe
from catalog.synthetic_shoes.shoe import Shoe

__all__ = ["Shoe", "generate_shoes", "render_shoe"]
