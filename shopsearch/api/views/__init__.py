"""The API views."""
