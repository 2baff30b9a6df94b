import uuid

from django.db import models


class Brand(models.Model):
    name = models.CharField(max_length=50)

    def __str__(self):
        return self.name


class Tag(models.Model):
    name = models.CharField(max_length=50)

    def __str__(self):
        return self.name


class Gadget(models.Model):
    """An integer primary key, and an image field on the product."""

    name = models.CharField(max_length=200)
    description = models.TextField(blank=True)
    sku = models.CharField(max_length=50, unique=True, default=uuid.uuid4)
    image = models.ImageField(upload_to="gadgets", blank=True)
    price = models.DecimalField(max_digits=8, decimal_places=2, null=True)
    stock = models.IntegerField(null=True)
    finish = models.CharField(max_length=1, choices={"m": "Matt", "g": "Gloss"}, blank=True)
    is_public = models.BooleanField(default=True)
    site = models.CharField(max_length=10, blank=True)
    brand = models.ForeignKey(Brand, models.SET_NULL, null=True)
    tags = models.ManyToManyField(Tag)

    def __str__(self):
        return self.name


class Garment(models.Model):
    """A UUID primary key, a parent product, and images and stock on related models."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    name = models.CharField(max_length=200)
    parent = models.ForeignKey("self", models.CASCADE, null=True, related_name="children")
    is_public = models.BooleanField(default=True)

    def __str__(self):
        return self.name


class GarmentImage(models.Model):
    garment = models.ForeignKey(Garment, models.CASCADE, related_name="images")
    file = models.FileField(upload_to="garments")

    def __str__(self):
        return self.file.name


class StockRecord(models.Model):
    garment = models.ForeignKey(Garment, models.CASCADE, related_name="stocks")
    price = models.DecimalField(max_digits=8, decimal_places=2)
    count = models.IntegerField(default=1)

    def __str__(self):
        return str(self.price)
