#!/usr/bin/env python
"""Run a management command of the example shop."""

import os

from django.core.management import execute_from_command_line

if __name__ == "__main__":
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "catalog.settings")
    execute_from_command_line()
