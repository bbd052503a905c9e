"""The one training loop: Adam, a budget in steps, early stopping, and optional weight averaging."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from recsys.errors import UserError
from recsys.models.torch_settings import Curve
from recsys.progress import Progress

_ONE_AT_A_TIME = threading.RLock()  # torch's random state belongs to the whole process


@dataclass(frozen=True)
class Schedule:
    steps: int
    check_every: int
    rate: float
    decay: float = 0.0  # decoupled weight decay, on matrices only
    patience: int = 3
    averaging: int = 0  # about how many recent steps' weights are averaged; 0 for none


@contextmanager
def seeded(seed: int, device: str = "cpu") -> Iterator[np.random.Generator]:
    """Inside, torch draws from `seed` and makes new tensors on `device`."""
    if device != "cpu" and not torch.cuda.is_available():
        raise UserError("No CUDA device is available to torch. Train with the device cpu.")
    with _ONE_AT_A_TIME, torch.random.fork_rng([]), nullcontext() if device == "cpu" else torch.device(device):
        torch.manual_seed(seed)
        yield np.random.default_rng(seed)


class _Adam:
    """torch's fused Adam. Its optimizer class would import the compiler, which takes longer than a small fit."""

    def __init__(self, parameters: list[nn.Parameter], rate: float, decay: float) -> None:
        self.rate, self.decay = rate, decay
        self.slots = [
            (p, torch.zeros_like(p), torch.zeros_like(p), torch.zeros((), device=p.device)) for p in parameters
        ]

    def step(self) -> None:
        if used := [(p, p.grad.contiguous(), *state) for p, *state in self.slots if p.grad is not None]:
            parameters, gradients, means, squares, counts = map(list, zip(*used, strict=True))
            adam(
                parameters, gradients, means, squares, [], counts, fused=True, decoupled_weight_decay=True,
                amsgrad=False, beta1=0.9, beta2=0.999, lr=self.rate, weight_decay=self.decay, eps=1e-8, maximize=False,
            )  # fmt: skip
            for parameter in parameters:
                parameter.grad = None


def train(
    network: nn.Module,
    loss: Callable[[], Tensor],
    validate: Callable[[], float] | None,
    schedule: Schedule,
    progress: Progress,
    after_step: Callable[[], None] | None = None,
) -> Curve:
    """`loss` draws a batch each time it is called. The network ends with the weights that validated best."""
    parameters = [parameter for parameter in network.parameters() if parameter.requires_grad]
    optimizers = [
        _Adam([p for p in parameters if p.ndim > 1], schedule.rate, schedule.decay),
        _Adam([p for p in parameters if p.ndim <= 1], schedule.rate, 0.0),
    ]
    averages = [parameter.detach().clone() for parameter in parameters] if schedule.averaging else []
    curve, losses, best, best_at = Curve(), [], None, 0
    network.train()
    for step in range(1, schedule.steps + 1):
        value = loss()
        value.backward()
        losses.append(value.detach())
        with torch.no_grad():
            for optimizer in optimizers:
                optimizer.step()
            if after_step:
                after_step()
            for average, parameter in zip(averages, parameters, strict=False):
                average.lerp_(parameter, max(1 / schedule.averaging, 4 / (step + 3)))
        if step % 10 == 0:
            progress(step / schedule.steps, f"learning, step {step:,}")
        if step % schedule.check_every and step < schedule.steps:
            continue
        curve.steps.append(step)
        curve.training.append(float(torch.stack(losses).mean()))
        losses.clear()
        with _trying(network, parameters, averages):
            curve.validation.append(validate() if validate else curve.training[-1])
            if not validate or best is None or curve.validation[-1] < curve.validation[best_at] - 1e-5:
                best = {name: tensor.clone() for name, tensor in network.state_dict().items()}
                best_at = len(curve.steps) - 1
        if len(curve.steps) - 1 - best_at >= schedule.patience:
            break
    if best:
        network.load_state_dict(best)
    network.eval()
    return curve


@contextmanager
def _trying(network: nn.Module, parameters: list[nn.Parameter], averages: list[Tensor]) -> Iterator[None]:
    """The network in evaluation mode, with the averaged weights in place of its own."""

    def swap() -> None:
        for at, average in enumerate(averages):
            parameters[at].data, averages[at] = average, parameters[at].data

    swap()
    network.eval()
    with torch.no_grad():
        yield
    network.train()
    swap()


def shuffled_batches(count: int, size: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Row numbers, epoch after epoch."""
    while True:
        yield from np.array_split(rng.permutation(count), max(round(count / size), 1))


def weights_of(network: nn.Module) -> dict[str, np.ndarray]:
    return {name: array(tensor) for name, tensor in network.state_dict().items()}


def restored[N: nn.Module](build: Callable[[], N], weights: dict[str, np.ndarray]) -> N:
    """A network with these weights, for scoring on the CPU."""
    with seeded(0):
        network = build()
    network.load_state_dict({name: torch.tensor(values) for name, values in weights.items()})
    return network.eval().requires_grad_(False)


def array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().cpu().numpy()


def floats(values: np.ndarray) -> Tensor:
    return torch.as_tensor(values.astype(np.float32))


def integers(values: np.ndarray) -> Tensor:
    return torch.as_tensor(values.astype(np.int64))


def small_random(*shape: int, scale: float = 0.05) -> nn.Parameter:
    return nn.Parameter(torch.randn(*shape) * scale)


class _Dropout(nn.Dropout):
    """Draws one random byte a unit, where torch's own dropout spends a tenth of a training step on its draws."""

    def forward(self, input: Tensor) -> Tensor:
        if not self.training:
            return input
        count, dropped = input.numel(), min(round(256 * self.p), 255)
        draws = torch.empty(count // 8 + 1, dtype=torch.int64).random_(-(2**63), None).view(torch.uint8)
        return input * (draws[:count] >= dropped).view(input.shape).float().mul_(256 / (256 - dropped))


def perceptron(inputs: int, width: int, layers: int, outputs: int, dropout: float) -> nn.Sequential:
    """Hidden layers with layer normalisation, then a linear output."""
    parts: list[nn.Module] = []
    for _ in range(layers):
        parts += [nn.Linear(inputs, width), nn.LayerNorm(width), nn.ReLU(inplace=True)]
        parts += [_Dropout(dropout)] if dropout else []
        inputs = width
    return nn.Sequential(*parts, nn.Linear(inputs, outputs))
