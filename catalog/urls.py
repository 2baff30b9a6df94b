from django.conf import settings
from django.contrib import admin
from django.urls import include, path
from django.views.static import serve

from catalog import views

urlpatterns = [
    path("", views.show_home, name="home"),
    path("category/<path:name>/", views.show_category, name="category"),
    path("product/<path:id>/", views.show_product, name="product"),
    path("basket/", views.show_basket, name="basket"),
    path("basket/add/", views.add_to_basket, name="add-to-basket"),
    path("basket/remove/", views.remove_from_basket, name="remove-from-basket"),
    path("search/", include("shopsearch.urls")),
    path("admin/", admin.site.urls),
    path("media/<path:path>", serve, {"document_root": settings.MEDIA_ROOT}),
]
