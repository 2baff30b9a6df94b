"""SQL aggregates over stored sessions and turns."""
