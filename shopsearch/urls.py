"""Include these under any prefix: `path("search/", include("shopsearch.urls"))`."""

from django.urls import include, path

app_name = "shopsearch"

urlpatterns = [
    path("api/v1/", include("shopsearch.api.urls")),
    path("", include("shopsearch.storefront.urls")),
]
