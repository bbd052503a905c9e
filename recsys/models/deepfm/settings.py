from typing import Any, ClassVar, Literal

from pydantic import Field

from recsys.models.torch_settings import TorchSettings


class DeepFMSettings(TorchSettings):
    embedding: int = Field(0, ge=0, le=256, title="Embedding size", description="0 suits it to the data")
    layers: int = Field(2, ge=0, le=11, title="Hidden layers", description="0 leaves the deep part out")
    width: int = Field(0, ge=0, le=1024, title="Layer width", description="0 suits it to the data")
    pairs: bool = Field(True, title="Pairwise term")
    objects: Literal["ids and clusters", "clusters", "ids"] = Field(
        "ids and clusters", title="Products, queries and customers as"
    )
    clusters: int = Field(12, ge=2, le=200, title="Most clusters")
    steps: int = Field(3000, ge=1, le=1_000_000, title="Most training steps")
    paper: ClassVar[dict[str, Any]] = {"embedding": 6, "layers": 8, "objects": "clusters"}

    @property
    def uses_ids(self) -> bool:
        return self.objects != "clusters"

    @property
    def uses_clusters(self) -> bool:
        return self.objects != "ids"
