"""Rename models, fields, indexes and constraints. No row changes.

No renamed model has permissions, so existing grants are unaffected.
"""

from django.db import migrations, models

RENAMED_MODELS = {
    "DayTally": "DailyAggregate",
    "EncodedPhoto": "EncodedImage",
    "Fit": "TopicModel",
    "JudgedProduct": "ProductEmbedding",
    "PhotoFile": "SourceImage",
    "ProductPhoto": "ProductImageLink",
    "Query": "EncodeRequest",
    "Seat": "Assignment",
    "Wording": "AttributeLabel",
}

# New model name -> old field name -> new field name.
RENAMED_FIELDS = {
    "archivedturn": {
        "encoded_for": "encoding_version",
        "offered": "prompt",
        "offered_kind": "prompt_kind",
    },
    "assignment": {"random": "is_random", "seen": "seen_at"},
    "change": {"urgent": "high_priority"},
    "dailyaggregate": {"latest": "last_activity_at", "sessions": "session_count"},
    "encodedimage": {
        "claim": "lease",
        "code": "features",
        "encoded": "encoded_at",
        "encoder": "encoder_id",
    },
    "encoderequest": {"answer": "result", "question": "payload"},
    "indexedproduct": {"record": "document"},
    "indexstate": {
        "damage": "snapshot_error",
        "encoder": "encoder_id",
        "files": "file_sizes",
        "files_checked": "files_checked_at",
        "published": "published_at",
        "rebuilding": "rebuild_started_at",
        "scanned": "scanned_at",
        "snapshot_groups": "snapshot_group_count",
        "target_encoder": "target_encoder_id",
        "trained_groups": "trained_group_count",
        "unserved": "unpublished_change_count",
    },
    "job": {
        "done": "done_count",
        "failed": "failed_at",
        "failures": "failure_count",
        "finished": "finished_at",
        "note": "message",
        "progressed": "progressed_at",
        "sent": "sent_at",
        "total": "total_count",
        "wanted": "requested_at",
    },
    "judgement": {"asked": "is_assigned", "random": "is_random"},
    "lease": {"renewed": "renewed_at", "seat": "lock_key"},
    "productembedding": {"encoder": "encoder_id", "vector": "embedding"},
    "productimagelink": {"file": "image"},
    "requestcount": {"expires": "expires_at"},
    "rule": {"ends": "ends_at", "starts": "starts_at"},
    "session": {
        "last_number": "last_turn_number",
        "offered": "current_prompt",
        "prompts": "prompt_types",
        "share": "public_id",
    },
    "sourceimage": {
        "claim": "lease",
        "read": "read_at",
        "stamp": "file_signature",
        "urgent": "high_priority",
    },
    "synonym": {"also": "one_way_words"},
    "topic": {"families": "categories"},
    "topicmodel": {
        "annotators": "annotator_stats",
        "answered": "member_labels",
        "answers": "answer_count",
        "codebook": "codebook_version",
        "content": "weights",
        "encoder": "encoder_id",
        "families": "categories",
        "held_out": "held_out_count",
        "levelled_off": "converged",
        "looks": "appearance_count",
    },
    "turn": {
        "encoded_for": "encoding_version",
        "nothing_close": "has_no_match",
        "offered": "prompt",
        "offered_kind": "prompt_kind",
        "picture": "image_name",
        "rendering": "rendering_name",
        "seconds": "elapsed_seconds",
    },
}

# (model, foreign key, target model, on_delete, new related_name)
RELATED_NAMES = [
    ("assignment", "topic", "topic", models.CASCADE, "assignments"),
    ("attributelabel", "topic", "topic", models.CASCADE, "labels"),
    ("productimagelink", "image", "sourceimage", models.DO_NOTHING, "product_links"),
    ("productimagelink", "product", "indexedproduct", models.CASCADE, "image_links"),
    ("topicmodel", "topic", "topic", models.CASCADE, "topic_models"),
]

# RenameField does not update `Meta.indexes` or `Meta.constraints`, so these are recreated.
# (model, old name, new name, new fields)
UNIQUE_CONSTRAINTS = [
    ("assignment", "one_seat", "assignment_unique", "topic annotator"),
    ("attributelabel", "one_wording", "label_language", "topic language"),
    ("encodedimage", "encoded_photo", "encoded_image_unique", "digest encoder_id format"),
    ("lease", "lease_seat", "lease_lock_key", "job lock_key"),
    ("productembedding", "judged_product", "embedding_unique", "index encoder_id product"),
    ("sourceimage", "photo_file", "source_image_unique", "index name field"),
    ("topicmodel", "one_fit", "topic_model_unique", "topic encoder_id"),
    ("turn", "turn_counts_once", "turn_idempotency_key", "session idempotency_key"),
]
# (model, old name, new name, new fields, condition)
INDEXES = [
    ("change", "_index_feb0ae_idx", "change_priority", "index high_priority id", None),
    ("sourceimage", "failed_photos", "failed_images", "index", ~models.Q(error="")),
    (
        "sourceimage",
        "pending_photos",
        "pending_images",
        "index high_priority id",
        models.Q(pending=True),
    ),
    (
        "turn",
        "turn_statistics",
        "turn_statistics",
        "session copied kind number prompt_kind elapsed_seconds created has_no_match query",
        None,
    ),
]


class Migration(migrations.Migration):
    dependencies = [("shopsearch", "0003_freeze_shares")]

    operations = [
        *(migrations.RenameModel(old, new) for old, new in RENAMED_MODELS.items()),
        *(migrations.RemoveIndex(model, f"shopsearch_{old}") for model, old, *_ in INDEXES),
        *(
            migrations.RemoveConstraint(model, f"shopsearch_{old}")
            for model, old, *_ in UNIQUE_CONSTRAINTS
        ),
        *(
            migrations.RenameField(model, old, new)
            for model, fields in RENAMED_FIELDS.items()
            for old, new in fields.items()
        ),
        *(
            migrations.AlterField(
                model, field, models.ForeignKey(f"shopsearch.{to}", on_delete, related_name=name)
            )
            for model, field, to, on_delete, name in RELATED_NAMES
        ),
        *(
            migrations.AddConstraint(
                model, models.UniqueConstraint(fields=fields.split(), name=f"shopsearch_{new}")
            )
            for model, _, new, fields in UNIQUE_CONSTRAINTS
        ),
        *(
            migrations.AddIndex(
                model,
                models.Index(fields=fields.split(), name=f"shopsearch_{new}", condition=condition),
            )
            for model, _, new, fields, condition in INDEXES
        ),
    ]
