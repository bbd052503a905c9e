import pytest

from recsys.campaigns.forecast import fit_forecast
from recsys.campaigns.planning import Sources
from recsys.campaigns.policy import Policy
from recsys.models.baselines.ease import Ease


@pytest.fixture(scope="session")
def sources(demo):
    model = Ease().fit(demo)
    return Sources(demo, model, fit_forecast(model, demo, 90), Policy())
