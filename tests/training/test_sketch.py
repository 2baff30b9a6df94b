import io

import pytest
from django.core.files.storage import default_storage
from django.core.management import call_command
from PIL import Image

from catalog.models import Photo
from shopsearch.core.sketch.config import SketchTrainingConfig
from shopsearch.core.sketch.training import NoReadableImagesError
from shopsearch.jobs.runner import JobOutcome, RunOptions
from shopsearch.scheduler.dispatch import (
    run_job,
    run_until_finished,
)
from shopsearch.serving import sketch_models
from shopsearch.serving.catalog_cache import get_catalog
from shopsearch.serving.sketch_models import GENERATOR_ARTIFACT, MATCHER_ARTIFACT
from shopsearch.training import sketch as training
from tests.support.api_client import ApiClient, parse_error
from tests.support.sketches import sketch_shoe
from tests.support.users import ADMIN_ROOT, create_staff_client

SHORT_CONFIG = SketchTrainingConfig(
    12, 4, 2, image_size=32, base_channels=8, depth=3, batch_size=4, step_count=6
)
SAMPLES_URL = f"{ADMIN_ROOT}sketchsheet/"


@pytest.fixture(autouse=True)
def _use_short_training(monkeypatch):
    monkeypatch.setattr("shopsearch.core.sketch.training.select_config", lambda *_: SHORT_CONFIG)


def load_sketch_artifact(shop, kind):
    return sketch_models.load_artifact(shop, get_catalog(shop), kind)


def test_blank_sketch_is_rejected_and_stores_no_turn(shop):
    api_client = ApiClient()
    api_client.start_session()
    response = api_client.post_turn("sketch", image=Image.new("RGBA", (300, 200)))
    status, _, fields = parse_error(response)
    assert (status, fields) == (400, ["image"])
    assert api_client.reload_state()["turns"] == []


def test_api_and_admin_serve_generated_images_after_training(shop, shoes):
    staff_client = create_staff_client("view_sketchsheet")
    assert "shopsearch_train sketch" in staff_client.get(SAMPLES_URL).text
    api_client = ApiClient()
    api_client.start_session()
    assert not api_client.add_turn("sketch", image=sketch_shoe(shoes[10]))["turns"][0]["can_render"]

    call_command("shopsearch_train", "sketch", stdout=io.StringIO(), stderr=io.StringIO())

    assert api_client.reload_state()["turns"][0]["can_render"]
    state = api_client.client.post(f"{api_client.url}turns/1/render/").json()
    image = api_client.client.get(state["turns"][0]["rendering"])
    assert Image.open(io.BytesIO(image.getvalue())).size == (256, 256)
    assert shoes[10].group in [product["group"] for product in state["results"][:8]]

    sample_url = f"{SAMPLES_URL}{shop.name}/1.jpg"
    assert sample_url in staff_client.get(SAMPLES_URL).text
    assert Image.open(io.BytesIO(staff_client.get(sample_url).content)).size == (768, 256)
    assert staff_client.get(f"{SAMPLES_URL}{shop.name}/2.jpg").status_code == 404
    assert create_staff_client().get(sample_url).status_code == 403


def test_training_finishes_if_paused_at_every_step_and_resumed_from_checkpoints(shop):
    progress_values, artifact_states = [], []
    options = RunOptions(
        time_limit_seconds=0,
        on_progress=lambda kind, done_count, *_: progress_values.append(done_count),
    )
    while run_job(shop, "sketch", options) is JobOutcome.PAUSED:
        assert len(progress_values) < 60
        artifact_states.append(
            (
                bool(load_sketch_artifact(shop, MATCHER_ARTIFACT)),
                bool(load_sketch_artifact(shop, GENERATOR_ARTIFACT)),
            )
        )
        if len(progress_values) % 4 == 0:
            training._paused_trainers.clear()
    assert progress_values == sorted(progress_values)
    # The adapter is served before the GAN has finished.
    assert set(artifact_states) == {(False, False), (True, False)}
    assert sketch_models.can_render(shop, get_catalog(shop))
    assert load_sketch_artifact(shop, training.CHECKPOINT_KIND) is None


def test_training_without_readable_images_raises_an_error(shop):
    for name in set(Photo.objects.values_list("image", flat=True)):
        default_storage.delete(name)
    with pytest.raises(NoReadableImagesError, match="images could be read"):
        run_until_finished(shop, "sketch")
    assert load_sketch_artifact(shop, MATCHER_ARTIFACT) is None
