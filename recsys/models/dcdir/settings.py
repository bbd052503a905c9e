from typing import Any, ClassVar, Literal

from pydantic import Field

from recsys.models.torch_settings import TorchSettings


class SequenceSettings(TorchSettings):
    size: int = Field(50, ge=2, le=256, title="Vector size")
    batch: int = Field(256, ge=2, le=4096, title="Customers a step")
    rate: float = Field(0.01, gt=0, le=1, title="Learning rate")
    dropout: float = Field(0.2, ge=0, le=0.9, title="Dropout")
    steps: int = Field(400, ge=1, le=1_000_000, title="Most training steps")


class DcdirSettings(SequenceSettings):
    paths: int = Field(20, ge=1, le=64, title="Paths an offer")
    path_choice: Literal["top", "random"] = Field("top", title="Choice of paths")
    mapping_weight: float = Field(0.05, ge=0, le=10, title="Weight of the mapping loss")
    ranking_loss: bool = Field(True, title="Ranking loss on the mapped vector")
    mean_pooling: bool = Field(True, title="Mean-pool words and items", description="Off: the paper's max-pooling")
    customer_sentences: bool = Field(
        True, title="Learn words from whole histories", description="Off: from item descriptions alone"
    )
    paper: ClassVar[dict[str, Any]] = {
        "batch": 32,
        "rate": 0.001,
        "steps": 4000,
        "mapping_weight": 1,
        "ranking_loss": False,
        "mean_pooling": False,
        "customer_sentences": False,
    }
