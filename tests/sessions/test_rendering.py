import io

from PIL import Image

from shopsearch.core.sketch import config
from shopsearch.scheduler.dispatch import run_until_finished
from tests.support.api_client import ApiClient, render_outline


def test_rendering_is_idempotent_private_and_deleted_with_its_turn(
    shop, api_client, shoes, shop_directory, monkeypatch, capture_on_commit
):
    (untrained_turn,) = api_client.add_turn("sketch", image=render_outline(shoes[4]))["turns"]
    assert (untrained_turn["can_render"], untrained_turn["rendering"]) == (False, None)
    tiny_config = config.SketchTrainingConfig(
        8, 4, 2, image_size=32, base_channels=8, depth=3, batch_size=2, step_count=4
    )
    monkeypatch.setattr(config, "CPU_CONFIG", tiny_config)
    run_until_finished(shop, "sketch")
    assert api_client.reload_state()["turns"][0]["can_render"]

    state = api_client.client.post(f"{api_client.url}turns/1/render/").json()
    (turn,) = state["turns"]
    assert not turn["can_render"]
    assert Image.open(io.BytesIO(api_client.client.get(turn["rendering"]).getvalue())).mode == "RGB"
    assert (
        api_client.client.post(f"{api_client.url}turns/1/render/").json()
        == state
        == api_client.reload_state()
    )

    copy = ApiClient().start_session(**{"from": state["share"]})
    assert copy["results"] == state["results"]
    with capture_on_commit():
        api_client.undo_turn()
    assert api_client.client.get(turn["rendering"]).status_code == 404
    assert api_client.client.get(copy["turns"][0]["rendering"]).getvalue()
    assert len(list((shop_directory / "search/uploads").iterdir())) == 2
