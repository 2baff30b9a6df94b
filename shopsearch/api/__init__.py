"""The REST API. Each view validates a request, calls the session service and serializes."""
