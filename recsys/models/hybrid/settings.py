from typing import Any, ClassVar, Literal

from pydantic import Field

from recsys.models.base import Settings

MOST_RULES = 20_000  # of each kind, positive and negative


class HybridSettings(Settings):
    segments: int = Field(10, ge=1, le=30, title="Most segments", description="BIC chooses up to this many")
    clusters: int = Field(8, ge=1, le=64, title="Basket clusters")
    searched: int = Field(0, ge=0, le=64, title="Clusters searched", description="0 lets validation choose")
    neighbours: int = Field(0, ge=0, le=1000, title="Neighbouring baskets", description="0 lets validation choose")
    support: float = Field(0.001, gt=0, le=1, title="Least support", description="Share of buyers behind a rule")
    confidence: float = Field(0.1, ge=0, le=1, title="Least confidence")
    significance: float = Field(
        0.05,
        gt=0,
        le=1,
        title="Share of rules that may be chance",
        description="The false discovery rate; 1 keeps every rule",
    )
    rule_length: int = Field(3, ge=2, le=4, title="Most products in a rule")
    most_rules: int = Field(2000, ge=1, le=MOST_RULES, title="Most rules")
    rules: Literal["validate", "on", "off"] = Field("validate", title="Use rules in the score")
    negative_rules: Literal["validate", "on", "off"] = Field("validate", title="Use negative rules")
    paper: ClassVar[dict[str, Any]] = {"searched": 1, "rules": "on", "negative_rules": "off", "significance": 1}
