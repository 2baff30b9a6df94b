"""Product image I/O: source files and thumbnails."""
