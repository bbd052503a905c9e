"""One colour a model, everywhere. They are told apart by the colour-blind, on white and on near-black."""

from recsys.models.deepfm.click_methods import METHODS
from recsys.models.registry import MODELS

ACCENT, GREY, RAISED, LOWERED = "#1A8C96", "#8C979C", "#1A8C96", "#D55E00"
WHISKER = "#6F7C82"
SERIES = ("#2F86C9", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9", "#9A7FDB", "#B5A81E", "#8C5A3C", "#44AA99")
_MODELS = {
    "auto": "#009E73",
    "hybrid": "#E69F00",
    "deepfm": "#2F86C9",
    "dcdir": "#CC79A7",
    "popular": "#77848A",
    "random": "#B3BCC0",
    "base rate": "#B3BCC0",
}
_OTHERS = ("#56B4E9", "#D55E00", "#9A7FDB", "#B5A81E", "#8C5A3C", "#44AA99", "#B0476B", "#6C8E23", "#5F6FD3", "#C9936B")
_UNNAMED = [name for name in dict.fromkeys([*METHODS, *MODELS]) if name not in _MODELS]


def series_colour(number: int) -> str:
    return SERIES[number % len(SERIES)]


def model_colour(name: str) -> str:
    return _MODELS.get(name) or _OTHERS[_UNNAMED.index(name) % len(_OTHERS)]
