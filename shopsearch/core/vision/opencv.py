"""OpenCV, imported on first use: a process that never reads an image is 14 MB smaller."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import cv2 as cv2
else:

    class _LazyOpenCv:
        def __getattr__(self, name):
            return getattr(import_module("cv2"), name)

    cv2 = _LazyOpenCv()
