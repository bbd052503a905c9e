"""What the torch models have in common that can be named without importing torch."""

from pydantic import BaseModel, Field

from recsys.models.base import Settings


class TorchSettings(Settings):
    device: str = Field("cpu", pattern=r"^(cpu|cuda(:\d+)?)$", title="Train on", description="cpu, or cuda for a GPU")


class Curve(BaseModel):
    """Losses at each check during training."""

    steps: list[int] = []
    training: list[float] = []
    validation: list[float] = []
