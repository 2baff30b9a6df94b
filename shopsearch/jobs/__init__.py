"""A job queue in the database. Requests are rows, so they survive crashes and lost messages."""
