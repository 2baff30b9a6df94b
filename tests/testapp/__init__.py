"""Product models whose keys, images and variants differ from the example shop's."""
