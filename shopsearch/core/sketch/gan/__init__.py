"""Sketch-to-image translation with pix2pix (Isola et al., 2017)."""
