"""A trained `torch_loop.perceptron` in NumPy, so that scoring never waits for torch to load."""

import numpy as np

_EPSILON = 1e-5  # LayerNorm's


class Layers:
    """LayerNorm's centring, gain and shift are folded into the matrices on either side of it.

    That rests on relu(g * u + b) = |g| * max(sign(g) * u, -b / |g|) + b.
    """

    def __init__(self, weights: dict[str, np.ndarray], name: str) -> None:
        numbers = sorted({int(key.split(".")[1]) for key in weights if key.startswith(f"{name}.")})
        (matrix, bias), *later = ((weights[f"{name}.{n}.weight"], weights[f"{name}.{n}.bias"]) for n in numbers)
        linear, self.floors = [], []
        for (gain, shift), (next_matrix, next_bias) in zip(later[::2], later[1::2], strict=True):
            sign, scale = np.copysign(np.float32(1), gain), np.abs(gain).clip(min=1e-6)
            linear.append(((matrix - matrix.mean(axis=0)) * sign[:, None], (bias - bias.mean()) * sign))
            self.floors.append(-shift / scale)
            matrix, bias = next_matrix * scale, next_bias + next_matrix @ shift
        (self.first, self.first_bias), *self.later = [*linear, (matrix, bias)]

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        return self.finish(inputs @ self.first.T + self.first_bias)

    def finish(self, hidden: np.ndarray) -> np.ndarray:
        """The output, from what the first matrix and bias gave. Overwrites `hidden`."""
        for floor, (matrix, bias) in zip(self.floors, self.later, strict=True):
            hidden *= 1 / np.sqrt(np.einsum("ij,ij->i", hidden, hidden) / len(floor) + _EPSILON)[:, None]
            np.maximum(hidden, floor, out=hidden)
            hidden = (matrix @ hidden.T).T  # column order makes NumPy's inner loops long
            hidden += bias
        return hidden
