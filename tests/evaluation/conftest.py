import pytest

from recsys.models.base import Recommender


@pytest.fixture
def seen(monkeypatch):
    """Every data set that any model is fitted on or asked to score."""
    datasets = []

    def watched(method):
        def call(model, data, *arguments, **options):
            datasets.append(data)
            return method(model, data, *arguments, **options)

        return call

    for name in ("fit", "score"):
        monkeypatch.setattr(Recommender, name, watched(getattr(Recommender, name)))
    return datasets
