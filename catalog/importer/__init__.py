"""Catalog import: file -> rows -> variant groups -> product records -> images and database rows."""
