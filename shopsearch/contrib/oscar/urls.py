"""Include these before Oscar's URLs, to override its views at the same paths."""

from django.urls import path, re_path

from shopsearch.contrib.oscar import views

urlpatterns = [
    path("search/", views.SearchView.as_view()),
    path("catalogue/", views.CatalogueView.as_view()),
    re_path(
        r"^catalogue/category/(?P<category_slug>[\w-]+(/[\w-]+)*)_(?P<pk>\d+)/$",
        views.CategoryView.as_view(),
    ),
]
