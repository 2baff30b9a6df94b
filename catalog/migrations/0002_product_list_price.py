import django.core.validators
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("catalog", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="product",
            name="list_price",
            field=models.DecimalField(
                blank=True,
                decimal_places=3,
                help_text="The former price, while the product is on sale.",
                max_digits=14,
                null=True,
                validators=[django.core.validators.MinValueValidator(0)],
                verbose_name="list price",
            ),
        ),
    ]
