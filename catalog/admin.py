from django.contrib import admin
from django.http import HttpRequest

from catalog.models import Photo, Product


class PhotoInline(admin.TabularInline):
    model = Photo
    extra = 1


@admin.register(Product)
class ProductAdmin(admin.ModelAdmin):
    inlines = [PhotoInline]
    list_display = ["id", "title", "group", "price", "stock", "is_public"]
    list_editable = ["price", "stock", "is_public"]
    list_filter = ["is_public"]
    ordering = ["group", "id"]
    search_fields = ["id", "group", "title", "sku", "barcode"]

    def get_readonly_fields(self, request: HttpRequest, obj: Product | None = None) -> list[str]:
        # Saving under another primary key would copy the product, not rename it.
        return ["id"] if obj else []
