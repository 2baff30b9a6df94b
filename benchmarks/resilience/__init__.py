"""Fault injection, scaling and soak scenarios. They start their own servers on loopback."""
