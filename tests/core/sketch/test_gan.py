import numpy as np
import pytest
import torch

from benchmarks import gpu_check
from shopsearch.core.sketch.config import CPU_CONFIG, GPU_CONFIG, SketchTrainingConfig
from shopsearch.core.sketch.gan.dataset import GanExample
from shopsearch.core.sketch.gan.inference import SketchToImageModel
from shopsearch.core.sketch.gan.trainer import GanTrainer
from shopsearch.core.sketch.strokes import extract_strokes
from tests.support.sketches import draw_boot

SMALL_CONFIG = SketchTrainingConfig(
    0, 0, 0, image_size=32, base_channels=16, depth=3, batch_size=8, step_count=300
)


@pytest.fixture(scope="module")
def examples(shoes):
    return [GanExample.from_image(shoe.image, SMALL_CONFIG.image_size) for shoe in shoes]


def test_generator_learns_the_shape_and_the_requested_color(examples):
    trainer = GanTrainer(examples, SMALL_CONFIG, "cpu")
    for _ in range(SMALL_CONFIG.step_count):
        trainer.step()
    model, (strokes, _) = SketchToImageModel(trainer.export_weights()), extract_strokes(draw_boot())
    red, blue = (
        np.asarray(model.generate(strokes, np.array(color, np.uint8)), int)
        for color in ((207, 36, 44), (48, 106, 200))
    )
    shaft = np.s_[10:20, 17:24]
    assert (red[shaft][..., 0] - red[shaft][..., 2]).mean() > 40
    assert (blue[shaft][..., 2] - blue[shaft][..., 0]).mean() > 40
    assert red[2:10, :6].mean() > 230


def test_resumed_training_yields_the_same_weights(examples):
    original, resumed = (
        GanTrainer(examples, SMALL_CONFIG, "cpu"),
        GanTrainer(examples, SMALL_CONFIG, "cpu"),
    )
    for _ in range(3):
        original.step()
    resumed.load_checkpoint(original.export_checkpoint())
    for _ in range(3):
        original.step()
        resumed.step()
    for name, weights in original.export_weights().items():
        np.testing.assert_allclose(resumed.export_weights()[name], weights, atol=1e-6)


def limit_batch_size(trainer, max_batch_size):
    def check_batch_size(network, inputs):
        if len(inputs[0]) > max_batch_size:
            raise torch.OutOfMemoryError

    trainer.discriminator.register_forward_pre_hook(check_batch_size)
    return trainer


def test_out_of_memory_error_splits_the_batch(examples):
    trainer = limit_batch_size(GanTrainer(examples, SMALL_CONFIG, "cpu"), 3)
    assert trainer.step() == pytest.approx(
        GanTrainer(examples, SMALL_CONFIG, "cpu").step(), rel=0.05
    )
    assert (trainer.microbatch_count, trainer.step_count) == (4, 1)


def test_out_of_memory_error_on_one_example_is_raised(examples):
    with pytest.raises(torch.OutOfMemoryError):
        limit_batch_size(GanTrainer(examples, SMALL_CONFIG, "cpu"), 0).step()


@pytest.mark.parametrize("config", [CPU_CONFIG, GPU_CONFIG])
def test_generated_image_has_the_configured_size(config):
    model = SketchToImageModel(GanTrainer([], config, "cpu").export_weights())
    image = model.generate(extract_strokes(draw_boot())[0], np.zeros(3, np.uint8))
    assert image.size == (config.image_size, config.image_size)


def test_gpu_check_passes_on_cpu():
    checks = list(gpu_check.run_checks("cpu"))
    assert len(checks) == 4
    assert [message for passed, message in checks if not passed] == []


def test_weight_keys_are_those_of_the_release():
    weights = GanTrainer([], SMALL_CONFIG, "cpu").export_weights()
    assert {key.split(".")[0] for key in weights} == {"shape", "downs", "ups", "paint"}
