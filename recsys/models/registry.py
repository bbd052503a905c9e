"""Every model by name. Adding one takes its module and a line here."""

from collections.abc import Iterator, Mapping, Sequence

from recsys.data.dataset import Dataset
from recsys.errors import UserError
from recsys.models.auto import Auto
from recsys.models.base import Model, Settings
from recsys.models.baselines.best_sellers import Popular, Random, Recent
from recsys.models.baselines.ease import Ease
from recsys.models.baselines.text_ridge import TextRidge
from recsys.models.dcdir.baselines import Bpr, EmcdrBpr, Gru4Rec
from recsys.models.dcdir.model import Dcdir, DcdirV1, DcdirV2, EmcdrGru
from recsys.models.deepfm.baselines import ClustersOnly, Cvae, FactorizationMachine, PlainDeepFM
from recsys.models.deepfm.model import DeepFM
from recsys.models.hybrid.model import Hybrid
from recsys.progress import Progress, silent, step

_ALL: tuple[type[Model], ...] = (
    Auto,
    Hybrid,
    DeepFM,
    Dcdir,
    Popular,
    Random,
    Recent,
    Ease,
    TextRidge,
    FactorizationMachine,
    PlainDeepFM,
    ClustersOnly,
    Cvae,
    Bpr,
    Gru4Rec,
    EmcdrBpr,
    EmcdrGru,
    DcdirV1,
    DcdirV2,
)
MODELS = {kind.name: kind for kind in _ALL}
MAIN = ("hybrid", "deepfm", "dcdir", "auto")


def model_type(name: str) -> type[Model]:
    if name not in MODELS:
        raise UserError(f"There is no model '{name}'. The models: {', '.join(MODELS)}.")
    return MODELS[name]


def trainable(data: Dataset, names: Sequence[str] = MAIN) -> list[str]:
    return [name for name in names if not model_type(name).missing(data)]


def fit_models(
    data: Dataset,
    names: Sequence[str],
    seed: int = 0,
    progress: Progress = silent,
    settings: Mapping[str, Settings] | None = None,
) -> Iterator[Model]:
    """Each model as soon as it is fitted. `auto` comes last, and reuses those fitted with default settings."""
    settings = settings or {}
    names = sorted(dict.fromkeys(names), key=lambda name: name == Auto.name)
    ready: dict[str, Model] = {}
    for index, name in enumerate(names):
        model = model_type(name)(settings.get(name))
        report = step(progress, index, len(names), model.title)
        yield model.fit(data, seed, report, ready) if isinstance(model, Auto) else model.fit(data, seed, report)
        if model.settings == model.settings_type():
            ready[name] = model
