"""Train pix2pix one step at a time, with checkpoints from which training resumes exactly."""

from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
import torch
from torch import nn

from shopsearch.core.arrays import Array
from shopsearch.core.serialization import strip_prefix
from shopsearch.core.sketch import keys
from shopsearch.core.sketch.config import SketchTrainingConfig, get_autocast_dtype
from shopsearch.core.sketch.gan import networks
from shopsearch.core.sketch.gan.dataset import GanExample, sample_batch

L1_WEIGHT, LEARNING_RATE = 60.0, 6e-4
PREFETCH_COUNT = 6


class GanTrainer:
    def __init__(
        self, examples: list[GanExample], config: SketchTrainingConfig, device: str, seed: int = 0
    ) -> None:
        self.examples, self.config, self.device, self.seed = examples, config, device, seed
        self.step_count = 0
        self.microbatch_count = 1  # doubled after each out-of-memory error
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            self.generator = networks.UNetGenerator(config.base_channels, config.depth)
            self.discriminator = networks.PatchDiscriminator(config.base_channels)
        self._networks = nn.ModuleList([self.generator, self.discriminator])
        self._networks.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        parameters = self._networks.parameters()
        self._optimizer = torch.optim.Adam(parameters, LEARNING_RATE, (0.5, 0.999), fused=True)
        self._device_type, self._dtype = torch.device(device).type, get_autocast_dtype(device)
        self._scaler = torch.amp.GradScaler(self._device_type, enabled=self._dtype == torch.float16)
        self._executor = ThreadPoolExecutor(PREFETCH_COUNT)
        self._prefetched: dict[int, Future[Array]] = {}

    def step(self) -> float:
        """Take one optimizer step and return the batch's L1 loss, in [0, 2]."""
        batch = self._get_next_batch()
        # As in pix2pix, the learning rate decays linearly to zero over the second half.
        decay = min(1, 2 * (1 - self.step_count / self.config.step_count))
        self._optimizer.param_groups[0]["lr"] = LEARNING_RATE * decay
        while True:
            self._optimizer.zero_grad()
            try:
                chunks = np.array_split(batch, self.microbatch_count)
                loss = sum(self._accumulate_gradients(c, len(c) / len(batch)) for c in chunks)
                break
            except torch.OutOfMemoryError:
                if self.microbatch_count >= len(batch):
                    raise
                self.microbatch_count = min(2 * self.microbatch_count, len(batch))
        self._scaler.step(self._optimizer)
        self._scaler.update()
        self.step_count += 1
        return loss

    def _accumulate_gradients(self, microbatch: Array, weight: float) -> float:
        pairs = networks.to_tensor(microbatch, self.device)
        sketches, images = pairs.tensor_split([networks.SKETCH_CHANNELS], dim=1)
        with torch.autocast(self._device_type, self._dtype, enabled=self._dtype is not None):
            generated = self.generator(sketches)
            fake_logits, real_logits = (
                self.discriminator(sketches, x) for x in (generated, images)
            )
        l1_loss, softplus = (generated.float() - images).abs().mean(), nn.functional.softplus
        generator_loss = softplus(-fake_logits).mean() + L1_WEIGHT * l1_loss
        discriminator_loss = (softplus(fake_logits).mean() + softplus(-real_logits).mean()) / 2
        # The networks share one forward pass, and each receives only its own loss's gradient.
        loss = self._scaler.scale(weight * generator_loss)
        loss.backward(inputs=list(self.generator.parameters()), retain_graph=True)
        loss = self._scaler.scale(weight * discriminator_loss)
        loss.backward(inputs=list(self.discriminator.parameters()))
        return weight * l1_loss.item()

    def _get_next_batch(self) -> Array:
        """A batch depends only on the seed and the step. For a GPU, batches are prefetched."""

        def build_batch(step: int) -> Array:
            rng = np.random.default_rng([self.seed, step])
            return sample_batch(self.examples, self.config.batch_size, rng)

        if self._device_type == "cpu":
            return build_batch(self.step_count)
        for step in range(self.step_count, self.step_count + PREFETCH_COUNT):
            if step not in self._prefetched:
                self._prefetched[step] = self._executor.submit(build_batch, step)
        return self._prefetched.pop(self.step_count).result()

    def export_weights(self) -> dict[str, Array]:
        """Return the `weights` of a `SketchToImageModel`."""
        shape = np.array([self.config.image_size, self.config.base_channels, self.config.depth])
        return {keys.GENERATOR_SHAPE: shape, **networks.export_state(self.generator.state_dict())}

    def export_checkpoint(self) -> dict[str, Array]:
        state = self._networks.state_dict()
        for index, moments in self._optimizer.state_dict()["state"].items():
            state |= {f"{keys.OPTIMIZER_PREFIX}.{index}.{name}": t for name, t in moments.items()}
        return {keys.STEP_COUNT: np.array(self.step_count), **networks.export_state(state)}

    def load_checkpoint(self, checkpoint: Mapping[str, Array]) -> None:
        self.step_count = int(checkpoint[keys.STEP_COUNT])
        networks.load_state(self._networks, checkpoint)
        optimizer_state = self._optimizer.state_dict()
        for key, value in strip_prefix(keys.OPTIMIZER_PREFIX, checkpoint).items():
            index, name = key.split(".")
            # Fused Adam requires each moment to have the memory format of its parameter.
            memory_format = torch.channels_last if value.ndim == 4 else torch.contiguous_format
            moment = torch.tensor(value).contiguous(memory_format=memory_format)
            optimizer_state["state"].setdefault(int(index), {})[name] = moment
        self._optimizer.load_state_dict(optimizer_state)
