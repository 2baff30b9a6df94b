def build_storage_settings(directory):
    """Return settings that put media files and the private storage under `directory`."""
    backend = "django.core.files.storage.FileSystemStorage"
    return {
        "MEDIA_ROOT": directory / "media",
        "STORAGES": {
            "default": {"BACKEND": backend},
            "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
            "shopsearch": {"BACKEND": backend, "OPTIONS": {"location": directory / "search"}},
        },
    }
