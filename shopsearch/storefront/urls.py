from django.urls import path

from shopsearch.storefront import thumbnails, views

urlpatterns = [
    path("", views.render_search_page, name="search"),
    path("act/", views.handle_action, name="act"),
    path(
        "thumbnails/<str:index_name>/<slug:token>/<slug:version>.webp",
        thumbnails.serve_thumbnail,
        name="thumbnail",
    ),
]
