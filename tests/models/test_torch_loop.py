import numpy as np
import pytest
import torch

from recsys.errors import UserError
from recsys.models.torch_loop import Schedule, perceptron, seeded, shuffled_batches, train
from recsys.progress import silent


def line():
    with seeded(0):
        return torch.nn.Linear(3, 1), torch.randn(20, 3)


@pytest.mark.slow  # torch's optimizers import its compiler
def test_steps_equal_those_of_adamw():
    (ours, inputs), (theirs, _) = line(), line()
    train(ours, lambda: (ours(inputs) - 1).square().mean(), None, Schedule(30, 30, rate=0.05, decay=0.3), silent)
    groups = [{"params": [theirs.weight], "weight_decay": 0.3}, {"params": [theirs.bias], "weight_decay": 0}]
    optimizer = torch.optim.AdamW(groups, lr=0.05)
    for _ in range(30):
        optimizer.zero_grad()
        (theirs(inputs) - 1).square().mean().backward()
        optimizer.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


@pytest.mark.parametrize("averaging", [0, 5])
def test_training_stops_early_and_keeps_the_best_weights(averaging):
    (network, inputs), losses, seen = line(), iter([3.0, 1.0, 2.0, 2.0, 0.0]), []

    def validate():
        seen.append(network.weight.clone())
        return next(losses)

    schedule = Schedule(100, 10, rate=0.05, patience=2, averaging=averaging)
    curve = train(network, lambda: network(inputs).mean(), validate, schedule, silent)
    assert curve.steps == [10, 20, 30, 40]
    assert torch.equal(network.weight, seen[1])


def test_dropout_drops_its_share_and_keeps_the_mean():
    dropout, ones = perceptron(1, 1, 1, 1, dropout=0.25)[3], torch.ones(333, 301)
    with seeded(0):
        dropped = dropout(ones)
    assert (float((dropped == 0).float().mean()), float(dropped.mean())) == pytest.approx((0.25, 1), abs=0.01)
    assert torch.equal(dropout.eval()(ones), ones)


def test_an_epoch_visits_every_row_once():
    batches = shuffled_batches(103, 10, np.random.default_rng(0))
    assert sorted(np.concatenate([next(batches) for _ in range(10)])) == list(range(103))


def test_seeding_leaves_the_callers_random_state_alone():
    before = torch.get_rng_state()
    line()
    assert torch.equal(torch.get_rng_state(), before)


def test_a_missing_gpu_is_explained(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(UserError, match="No CUDA device"), seeded(0, "cuda"):
        pass
