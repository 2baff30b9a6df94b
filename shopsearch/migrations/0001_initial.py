import uuid
from decimal import Decimal

import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="DayTally",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("index", models.CharField(max_length=64)),
                ("scope", models.CharField(max_length=200, null=True)),
                ("start", models.DateTimeField(db_index=True)),
                ("sessions", models.PositiveIntegerField()),
                ("latest", models.DateTimeField()),
                ("counts", models.JSONField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="IndexState",
            fields=[
                ("name", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("revision", models.BigIntegerField(default=0)),
                ("artifacts", models.JSONField(default=dict)),
                ("sequence", models.BigIntegerField(default=0)),
                ("snapshot", models.CharField(default="", max_length=200)),
                ("files", models.JSONField(default=dict)),
                ("encoder", models.CharField(default="", max_length=500)),
                ("format", models.PositiveIntegerField(default=0)),
                ("snapshot_sequence", models.BigIntegerField(default=0)),
                ("snapshot_groups", models.PositiveIntegerField(default=0)),
                ("published", models.DateTimeField(null=True)),
                ("damage", models.TextField(default="")),
                ("unserved", models.BigIntegerField(default=0)),
                ("trained_groups", models.PositiveIntegerField(default=0)),
                ("target_encoder", models.CharField(default="", max_length=500)),
                ("target_format", models.PositiveIntegerField(default=0)),
                ("rebuilding", models.DateTimeField(null=True)),
                ("scan_position", models.JSONField(null=True)),
                ("scanned", models.DateTimeField(null=True)),
                ("files_checked", models.DateTimeField(null=True)),
            ],
            options={
                "verbose_name": "index status",
                "verbose_name_plural": "status",
                "default_permissions": ("view", "change"),
            },
        ),
        migrations.CreateModel(
            name="Query",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("question", models.BinaryField()),
                ("answer", models.BinaryField(null=True)),
                ("created", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="RequestCount",
            fields=[
                ("key", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("count", models.PositiveIntegerField(default=0)),
                ("expires", models.DateTimeField(db_index=True)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Rule",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("index", models.CharField(max_length=64, verbose_name="index")),
                ("product", models.CharField(max_length=255, verbose_name="product")),
                ("group", models.CharField(blank=True, editable=False, max_length=500)),
                (
                    "all_variants",
                    models.BooleanField(
                        default=True,
                        help_text="Also apply to the product's other sizes and colours.",
                        verbose_name="all variants",
                    ),
                ),
                (
                    "action",
                    models.CharField(
                        choices=[
                            ("boost", "Boost"),
                            ("bury", "Bury"),
                            ("hide", "Hide"),
                            ("pin", "Pin"),
                        ],
                        default="boost",
                        max_length=10,
                        verbose_name="action",
                    ),
                ),
                (
                    "strength",
                    models.PositiveSmallIntegerField(
                        choices=[(2, "Gentle"), (5, "Firm"), (12, "Strong")],
                        default=5,
                        help_text="For a boost or a bury. What the shopper says can still outweigh it.",
                        verbose_name="strength",
                    ),
                ),
                (
                    "position",
                    models.PositiveSmallIntegerField(
                        default=1,
                        help_text="For a pin. Pinned products come first, lowest on top.",
                        verbose_name="order",
                    ),
                ),
                (
                    "query",
                    models.CharField(
                        blank=True,
                        help_text="Leave empty for every search. Case and word order do not matter.",
                        max_length=200,
                        verbose_name="query",
                    ),
                ),
                (
                    "match",
                    models.CharField(
                        choices=[
                            ("contains", "Searches that contain these words"),
                            ("exact", "Searches for just these words"),
                        ],
                        default="contains",
                        max_length=10,
                        verbose_name="applies to",
                    ),
                ),
                ("starts", models.DateTimeField(blank=True, null=True, verbose_name="starts")),
                ("ends", models.DateTimeField(blank=True, null=True, verbose_name="ends")),
                ("note", models.CharField(blank=True, max_length=200, verbose_name="note")),
            ],
            options={
                "verbose_name": "merchandising rule",
                "verbose_name_plural": "merchandising rules",
            },
        ),
        migrations.CreateModel(
            name="Session",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("share", models.UUIDField(default=uuid.uuid4, editable=False, unique=True)),
                ("index", models.CharField(max_length=100, verbose_name="index")),
                ("scope", models.CharField(blank=True, max_length=200, verbose_name="scope")),
                ("prompts", models.JSONField(default=list)),
                ("offered", models.JSONField(blank=True, null=True)),
                ("last_number", models.PositiveIntegerField(default=0)),
                (
                    "created",
                    models.DateTimeField(
                        db_index=True, default=django.utils.timezone.now, verbose_name="started"
                    ),
                ),
                (
                    "updated",
                    models.DateTimeField(
                        db_index=True, default=django.utils.timezone.now, verbose_name="last used"
                    ),
                ),
            ],
            options={
                "verbose_name": "search",
                "verbose_name_plural": "searches",
            },
        ),
        migrations.CreateModel(
            name="Synonym",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("index", models.CharField(max_length=64, verbose_name="index")),
                (
                    "words",
                    models.CharField(
                        help_text="Each finds the others. Separate with commas: sneakers, trainers, gym shoes",
                        max_length=500,
                        verbose_name="words",
                    ),
                ),
                (
                    "also",
                    models.CharField(
                        blank=True,
                        help_text="One way only: “footwear” can find “boots” without “boots” finding it.",
                        max_length=500,
                        verbose_name="also find",
                    ),
                ),
            ],
            options={
                "verbose_name": "synonym",
                "verbose_name_plural": "synonyms",
            },
        ),
        migrations.CreateModel(
            name="Annotator",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=150, unique=True, verbose_name="name")),
                (
                    "price",
                    models.DecimalField(
                        decimal_places=2,
                        default=Decimal("1"),
                        max_digits=8,
                        validators=[django.core.validators.MinValueValidator(Decimal("0"))],
                        verbose_name="cost of an answer",
                    ),
                ),
                (
                    "trusted",
                    models.BooleanField(
                        default=True,
                        help_text="Their answers are kept either way.",
                        verbose_name="use their answers",
                    ),
                ),
                (
                    "user",
                    models.OneToOneField(
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "verbose_name": "annotator",
                "verbose_name_plural": "annotators",
                "default_permissions": ("view", "change"),
            },
        ),
        migrations.CreateModel(
            name="Change",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("index", models.CharField(max_length=64)),
                ("key", models.CharField(max_length=255)),
                ("urgent", models.BooleanField()),
            ],
            options={
                "default_permissions": (),
                "indexes": [
                    models.Index(
                        fields=["index", "urgent", "id"], name="shopsearch__index_feb0ae_idx"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="ChangedGroup",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("index", models.CharField(max_length=64)),
                ("group", models.CharField(max_length=500)),
                ("sequence", models.BigIntegerField()),
            ],
            options={
                "default_permissions": (),
                "indexes": [
                    models.Index(fields=["index", "sequence"], name="shopsearch__index_c21a98_idx")
                ],
                "constraints": [
                    models.UniqueConstraint(
                        fields=("index", "group"), name="shopsearch_changed_group"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="IndexedProduct",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("index", models.CharField(max_length=64)),
                ("key", models.CharField(max_length=255)),
                ("group", models.CharField(max_length=500)),
                ("record", models.JSONField(null=True)),
                ("fingerprint", models.CharField(max_length=32)),
                ("error", models.TextField(default="")),
            ],
            options={
                "default_permissions": (),
                "indexes": [
                    models.Index(fields=["index", "group"], name="shopsearch__index_4bd431_idx"),
                    models.Index(
                        condition=models.Q(("error", ""), _negated=True),
                        fields=["index"],
                        name="shopsearch_failed_products",
                    ),
                ],
                "constraints": [
                    models.UniqueConstraint(
                        fields=("index", "key"), name="shopsearch_indexed_product"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="SketchSheet",
            fields=[],
            options={
                "verbose_name": "sketch samples",
                "verbose_name_plural": "sketch samples",
                "proxy": True,
                "default_permissions": ("view",),
                "indexes": [],
                "constraints": [],
            },
            bases=("shopsearch.indexstate",),
        ),
        migrations.CreateModel(
            name="Job",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("index", models.CharField(max_length=64)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("scan", "Look for changes"),
                            ("index", "Read changed products"),
                            ("photos", "Encode photos"),
                            ("snapshot", "Publish a snapshot"),
                            ("attributes", "Train attributes"),
                            ("sketch", "Train the sketch model"),
                            ("policy", "Train the prompt policy"),
                        ],
                        max_length=20,
                    ),
                ),
                ("wanted", models.DateTimeField(null=True)),
                ("sent", models.DateTimeField(null=True)),
                ("finished", models.DateTimeField(null=True)),
                ("failed", models.DateTimeField(null=True)),
                ("failures", models.PositiveIntegerField(default=0)),
                ("error", models.TextField(default="")),
                ("progressed", models.DateTimeField(null=True)),
                ("done", models.BigIntegerField(default=0)),
                ("total", models.BigIntegerField(default=0)),
                ("note", models.TextField(default="")),
                ("device", models.CharField(default="", max_length=40)),
            ],
            options={
                "default_permissions": (),
                "constraints": [
                    models.UniqueConstraint(fields=("index", "kind"), name="shopsearch_one_job")
                ],
            },
        ),
        migrations.CreateModel(
            name="JudgedProduct",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("index", models.CharField(max_length=64)),
                ("encoder", models.CharField(max_length=500)),
                ("product", models.CharField(max_length=255)),
                ("vector", models.BinaryField()),
            ],
            options={
                "default_permissions": (),
                "constraints": [
                    models.UniqueConstraint(
                        fields=("index", "encoder", "product"), name="shopsearch_judged_product"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Lease",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("seat", models.CharField(max_length=32)),
                ("host", models.CharField(max_length=255)),
                ("pid", models.PositiveIntegerField()),
                ("renewed", models.DateTimeField()),
                (
                    "job",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="leases",
                        to="shopsearch.job",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="EncodedPhoto",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.CharField(max_length=64)),
                ("encoder", models.CharField(max_length=500)),
                ("format", models.PositiveIntegerField()),
                ("code", models.BinaryField(null=True)),
                ("encoded", models.DateTimeField(null=True)),
                (
                    "claim",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="shopsearch.lease",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="PhotoFile",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("index", models.CharField(max_length=64)),
                ("field", models.CharField(max_length=150)),
                ("name", models.CharField(max_length=500)),
                ("stamp", models.CharField(default="", max_length=100)),
                ("digest", models.CharField(db_index=True, default="", max_length=64)),
                ("error", models.TextField(default="")),
                ("read", models.DateTimeField(null=True)),
                ("unused_since", models.DateTimeField(null=True)),
                ("pending", models.BooleanField(default=True)),
                ("urgent", models.BooleanField(default=False)),
                (
                    "claim",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="shopsearch.lease",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="ProductPhoto",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("position", models.PositiveSmallIntegerField()),
                (
                    "file",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="uses",
                        to="shopsearch.photofile",
                    ),
                ),
                (
                    "product",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="photos",
                        to="shopsearch.indexedproduct",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Preview",
            fields=[],
            options={
                "verbose_name": "preview",
                "verbose_name_plural": "preview",
                "proxy": True,
                "default_permissions": ("view",),
                "indexes": [],
                "constraints": [],
            },
            bases=("shopsearch.rule",),
        ),
        migrations.CreateModel(
            name="Insight",
            fields=[],
            options={
                "verbose_name": "insight",
                "verbose_name_plural": "insight",
                "proxy": True,
                "default_permissions": ("view",),
                "indexes": [],
                "constraints": [],
            },
            bases=("shopsearch.session",),
        ),
        migrations.CreateModel(
            name="PastSearch",
            fields=[],
            options={
                "verbose_name": "search",
                "verbose_name_plural": "searches",
                "proxy": True,
                "default_permissions": ("view",),
                "indexes": [],
                "constraints": [],
            },
            bases=("shopsearch.session",),
        ),
        migrations.CreateModel(
            name="Topic",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("index", models.CharField(max_length=64, verbose_name="index")),
                (
                    "kind",
                    models.CharField(
                        choices=[("attribute", "Attribute"), ("concept", "Concept")],
                        editable=False,
                        max_length=10,
                        verbose_name="kind",
                    ),
                ),
                (
                    "key",
                    models.CharField(
                        max_length=60,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\w", "Use at least one letter."
                            ),
                            django.core.validators.RegexValidator(
                                "[\\x00-\\x1f]", "Use one line of text.", inverse_match=True
                            ),
                        ],
                        verbose_name="word",
                    ),
                ),
                ("enabled", models.BooleanField(default=True, verbose_name="offered to shoppers")),
                (
                    "proposed",
                    models.BooleanField(default=False, editable=False, verbose_name="proposed"),
                ),
                (
                    "opposite",
                    models.CharField(
                        blank=True,
                        help_text="Optional: “matte” for “shiny”.",
                        max_length=60,
                        verbose_name="opposite",
                    ),
                ),
                (
                    "field",
                    models.CharField(blank=True, max_length=100, verbose_name="numeric field"),
                ),
                ("families", models.JSONField(blank=True, default=list, verbose_name="applies to")),
                (
                    "budget",
                    models.DecimalField(
                        blank=True,
                        decimal_places=2,
                        help_text="Teaching stops at this cost. An answer costs 1, or its annotator's own price.",
                        max_digits=10,
                        null=True,
                        validators=[django.core.validators.MinValueValidator(Decimal("0"))],
                        verbose_name="budget",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
                "permissions": [("teach", "Can teach attributes and concepts")],
                "default_permissions": (),
                "constraints": [
                    models.UniqueConstraint(
                        fields=("index", "kind", "key"), name="shopsearch_one_topic"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Seat",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("first", models.CharField(max_length=255)),
                ("second", models.CharField(default="", max_length=255)),
                ("random", models.BooleanField(default=False)),
                ("seen", models.DateTimeField(auto_now=True)),
                (
                    "annotator",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="shopsearch.annotator",
                    ),
                ),
                (
                    "topic",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="seats",
                        to="shopsearch.topic",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Judgement",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("first", models.CharField(max_length=255)),
                ("second", models.CharField(default="", max_length=255)),
                ("random", models.BooleanField(default=False)),
                ("answer", models.SmallIntegerField(null=True)),
                ("cost", models.DecimalField(decimal_places=2, default=Decimal("0"), max_digits=8)),
                ("asked", models.BooleanField(default=True)),
                ("created", models.DateTimeField(auto_now_add=True)),
                (
                    "annotator",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="judgements",
                        to="shopsearch.annotator",
                    ),
                ),
                (
                    "topic",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="judgements",
                        to="shopsearch.topic",
                    ),
                ),
            ],
            options={
                "verbose_name": "judgement",
                "verbose_name_plural": "judgements",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Fit",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("encoder", models.CharField(max_length=500)),
                ("content", models.BinaryField()),
                ("definition", models.JSONField()),
                ("looks", models.PositiveIntegerField()),
                ("answers", models.PositiveIntegerField(default=0)),
                ("checksum", models.BigIntegerField(default=0)),
                ("codebook", models.CharField(default="", max_length=16)),
                ("families", models.JSONField(default=list)),
                ("reliability", models.FloatField()),
                ("accuracy", models.FloatField(null=True)),
                ("held_out", models.PositiveIntegerField(default=0)),
                ("levelled_off", models.BooleanField(default=False)),
                ("annotators", models.JSONField(default=dict)),
                ("answered", models.JSONField(default=dict)),
                (
                    "topic",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="fits",
                        to="shopsearch.topic",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="AttributeTopic",
            fields=[],
            options={
                "verbose_name": "attribute",
                "verbose_name_plural": "attributes",
                "proxy": True,
                "indexes": [],
                "constraints": [],
            },
            bases=("shopsearch.topic",),
        ),
        migrations.CreateModel(
            name="ConceptTopic",
            fields=[],
            options={
                "verbose_name": "concept",
                "verbose_name_plural": "concepts",
                "proxy": True,
                "indexes": [],
                "constraints": [],
            },
            bases=("shopsearch.topic",),
        ),
        migrations.CreateModel(
            name="Lesson",
            fields=[],
            options={
                "verbose_name": "lesson",
                "verbose_name_plural": "teach",
                "proxy": True,
                "default_permissions": (),
                "indexes": [],
                "constraints": [],
            },
            bases=("shopsearch.topic",),
        ),
        migrations.CreateModel(
            name="Turn",
            fields=[
                ("id", models.BigAutoField(primary_key=True, serialize=False)),
                ("number", models.PositiveIntegerField()),
                ("kind", models.CharField(max_length=20, verbose_name="kind")),
                ("input", models.JSONField(default=dict)),
                ("offered", models.JSONField(blank=True, null=True)),
                ("offered_kind", models.CharField(blank=True, max_length=20)),
                ("query", models.CharField(blank=True, max_length=255)),
                ("created", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                ("seconds", models.FloatField(blank=True, null=True)),
                ("nothing_close", models.BooleanField(default=False)),
                ("copied", models.BooleanField(default=False)),
                ("picture", models.CharField(blank=True, max_length=100)),
                ("rendering", models.CharField(blank=True, max_length=100)),
                ("encoding", models.BinaryField(default=b"")),
                ("encoded_for", models.TextField(blank=True)),
                ("idempotency_key", models.CharField(blank=True, max_length=255, null=True)),
                ("fingerprint", models.CharField(blank=True, max_length=64)),
                (
                    "session",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="turns",
                        to="shopsearch.session",
                    ),
                ),
            ],
            options={
                "verbose_name": "turn",
                "verbose_name_plural": "turns",
                "ordering": ["number"],
            },
        ),
        migrations.CreateModel(
            name="Wording",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("language", models.CharField(max_length=15, verbose_name="language")),
                (
                    "more",
                    models.CharField(
                        help_text="Such as “pointier”.", max_length=80, verbose_name="more"
                    ),
                ),
                (
                    "less",
                    models.CharField(
                        help_text="Such as “less pointy”.", max_length=80, verbose_name="less"
                    ),
                ),
                (
                    "topic",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="wordings",
                        to="shopsearch.topic",
                    ),
                ),
            ],
            options={
                "verbose_name": "wording",
                "verbose_name_plural": "wordings",
                "ordering": ["id"],
                "default_permissions": (),
            },
        ),
        migrations.AddConstraint(
            model_name="lease",
            constraint=models.UniqueConstraint(
                fields=("job", "seat"), name="shopsearch_lease_seat"
            ),
        ),
        migrations.AddConstraint(
            model_name="encodedphoto",
            constraint=models.UniqueConstraint(
                fields=("digest", "encoder", "format"), name="shopsearch_encoded_photo"
            ),
        ),
        migrations.AddIndex(
            model_name="photofile",
            index=models.Index(
                condition=models.Q(("pending", True)),
                fields=["index", "urgent", "id"],
                name="shopsearch_pending_photos",
            ),
        ),
        migrations.AddIndex(
            model_name="photofile",
            index=models.Index(
                condition=models.Q(("error", ""), _negated=True),
                fields=["index"],
                name="shopsearch_failed_photos",
            ),
        ),
        migrations.AddConstraint(
            model_name="photofile",
            constraint=models.UniqueConstraint(
                fields=("index", "name", "field"), name="shopsearch_photo_file"
            ),
        ),
        migrations.AddConstraint(
            model_name="seat",
            constraint=models.UniqueConstraint(
                fields=("topic", "annotator"), name="shopsearch_one_seat"
            ),
        ),
        migrations.AddConstraint(
            model_name="fit",
            constraint=models.UniqueConstraint(
                fields=("topic", "encoder"), name="shopsearch_one_fit"
            ),
        ),
        migrations.AddIndex(
            model_name="turn",
            index=models.Index(
                fields=[
                    "session",
                    "copied",
                    "kind",
                    "number",
                    "offered_kind",
                    "seconds",
                    "created",
                    "nothing_close",
                    "query",
                ],
                name="shopsearch_turn_statistics",
            ),
        ),
        migrations.AddConstraint(
            model_name="turn",
            constraint=models.UniqueConstraint(
                fields=("session", "idempotency_key"), name="shopsearch_turn_counts_once"
            ),
        ),
        migrations.AddConstraint(
            model_name="wording",
            constraint=models.UniqueConstraint(
                fields=("topic", "language"), name="shopsearch_one_wording"
            ),
        ),
    ]
