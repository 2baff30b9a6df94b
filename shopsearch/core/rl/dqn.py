"""Deep Q-learning with a replay buffer (Mnih et al., 2015) and double-Q targets."""

from collections.abc import Callable, Iterable, Mapping
from copy import deepcopy
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from shopsearch.core.arrays import Array

BATCH_SIZE, TARGET_UPDATE_INTERVAL = 256, 60
# The checkpoint keys of the fields of Transition, in order.
_REPLAY_KEYS = ("state", "action", "reward", "discount", "next_state", "next_allowed")


class Transition(NamedTuple):
    state: Array
    action: int
    reward: float
    discount: float  # 0 at the end of an episode
    next_state: Array
    next_action_mask: Array  # (actions,) bool


def compute_epsilon(progress: float) -> float:
    """Decay the exploration rate linearly from 1 to 0.1 as `progress` goes from 0 to 2/3."""
    return max(0.1, 1 - 1.35 * progress)


@dataclass
class DqnAgent:
    build_network: Callable[[], nn.Module]
    seed: int
    learning_rate: float = 1e-3
    state_noise_std: float = 0.0  # input noise, so that the network cannot memorize episodes

    def __post_init__(self) -> None:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(self.seed)
            self.network = self.build_network()
        self._target_network = deepcopy(self.network)
        self._optimizer = torch.optim.AdamW(self.network.parameters(), weight_decay=0.3)
        self._rng = np.random.default_rng(self.seed)
        self._replay_buffer: list[Transition] = []

    def add_transitions(self, transitions: Iterable[Transition]) -> None:
        self._replay_buffer += transitions

    def export_replay_buffer(self) -> dict[str, Array]:
        columns = zip(_REPLAY_KEYS, zip(*self._replay_buffer, strict=True), strict=False)
        return {key: np.array(column, np.float32) for key, column in columns}

    def load_replay_buffer(self, arrays: Mapping[str, Array]) -> None:
        self._replay_buffer = list(map(Transition, *(arrays.get(key, ()) for key in _REPLAY_KEYS)))

    @torch.no_grad()
    def compute_q_values(self, state: Array) -> Array:
        return self.network(torch.from_numpy(state[None]))[0].numpy()

    def optimize(self, step_count: int) -> None:
        """Take `step_count` gradient steps, decaying the learning rate linearly to zero."""
        if not self._replay_buffer:
            return
        columns = [torch.from_numpy(column) for column in self.export_replay_buffer().values()]
        for step in range(step_count):
            self._optimizer.param_groups[0]["lr"] = self.learning_rate * (1 - step / step_count)
            if step % TARGET_UPDATE_INTERVAL == 0:
                self._target_network.load_state_dict(self.network.state_dict())
            batch = torch.from_numpy(self._rng.integers(len(columns[0]), size=BATCH_SIZE))
            state, action, reward, discount, next_state, mask = (c[batch] for c in columns)
            with torch.no_grad():
                best = self.network(next_state).masked_fill(mask == 0, -1e9).argmax(1, True)
                target = reward + discount * self._target_network(next_state).gather(1, best)[:, 0]
            noise = torch.from_numpy(self._rng.standard_normal(state.shape, np.float32))
            q_values = self.network(state + self.state_noise_std * noise)
            prediction = q_values.gather(1, action.long()[:, None])[:, 0]
            self._optimizer.zero_grad()
            nn.functional.mse_loss(prediction, target).backward()
            self._optimizer.step()

    def export_weights(self) -> dict[str, Array]:
        return {name: value.numpy().copy() for name, value in self.network.state_dict().items()}

    def load_weights(self, weights: Mapping[str, Array]) -> None:
        self.network.load_state_dict({name: torch.tensor(w) for name, w in weights.items()})
