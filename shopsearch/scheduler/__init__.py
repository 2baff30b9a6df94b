"""Decide which job runs next, recover from lost jobs, and report the status of an index."""
