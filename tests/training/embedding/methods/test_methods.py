import copy

import pytest
import torch
from torch import nn
from torch.nn.functional import normalize

from skulens_training.embedding.methods import METHODS
from tests.support.training import method

VIEWS = torch.randn(2, 8, 3, 32, 32, generator=torch.Generator().manual_seed(0))
LABELS = torch.arange(8) % 3
MOMENTUM_ENCODERS = [("moco", "key_encoder"), ("byol", "target")]


@pytest.mark.parametrize("name", METHODS)
def test_every_trainable_weight_gets_a_gradient_and_outputs_go_by_picture(name):
    m = method(name)
    outputs = m(VIEWS[: m.views])
    m.loss(outputs, LABELS).backward()
    assert [len(output) for output in outputs] == [8] * len(outputs)
    assert [key for key, weight in m.named_parameters() if weight.requires_grad and weight.grad is None] == []
    torch.testing.assert_close(m.eval()(VIEWS)[0][5, 0], m.head(m.backbone(VIEWS[0, 5:6]))[0])


@pytest.mark.parametrize(("name", "slow"), MOMENTUM_ENCODERS)
def test_no_gradient_reaches_the_momentum_encoder(name, slow):
    m = method(name)
    getattr(m, slow).requires_grad_(True)
    m.loss(m(VIEWS), LABELS).backward()
    assert {weight.grad for weight in getattr(m, slow).parameters()} == {None}


@pytest.mark.parametrize(("name", "slow"), MOMENTUM_ENCODERS)
@torch.no_grad()
def test_the_momentum_encoder_starts_equal_and_follows_by_its_momentum(name, slow):
    m = method(name, ema_momentum=0.9)
    online, before = [*m.backbone.parameters(), *m.head.parameters()], copy.deepcopy(getattr(m, slow))
    torch.testing.assert_close(online, list(before.parameters()))
    for weight in online:
        weight += 1
    m.after_step(m(VIEWS))
    expected = [0.9 * old + 0.1 * new for old, new in zip(before.parameters(), online, strict=True)]
    torch.testing.assert_close(list(getattr(m, slow).parameters()), expected)


@pytest.mark.parametrize("size", [3, 8, 13])
@torch.no_grad()
def test_the_queue_holds_the_newest_keys(size):
    m = method("moco", queue_size=size)
    old, new = torch.randn(2, 8, 128)
    m.after_step([None, old])
    m.after_step([None, new])
    torch.testing.assert_close(m.queue, normalize(torch.cat([new, old]))[:size])


@torch.no_grad()
def test_a_key_comes_back_to_its_query_but_from_other_batch_statistics():
    m, twice = method("moco"), VIEWS[:1].expand(2, -1, -1, -1, -1)
    queries, keys = m.eval()(twice)
    torch.testing.assert_close(queries[:, 0], keys)
    queries, keys = m.train()(twice)
    assert (queries[:, 0] - keys).abs().amax(1).min() > 1e-3


@pytest.mark.parametrize("layers", [2, 3])
def test_byols_predictor_has_the_layers_asked_for(layers):
    assert sum(isinstance(layer, nn.Linear) for layer in method("byol", predictor_layers=layers).predictor) == layers


@pytest.mark.parametrize(("name", "out"), [("simclr", 128), ("moco", 128), ("supcon", 256), ("cs-scl", 256)])
def test_the_heads_are_the_studies(name, out):
    m = method(name)
    first, relu, last = m.head
    assert (first.out_features, type(relu), last.out_features) == (m.backbone.width, nn.ReLU, out)


@pytest.mark.parametrize("name", ["cs-scl", "cs-scl-overlap"])
def test_retrieval_never_sees_the_style_field(name):
    m = method(name)
    features = torch.randn(3, m.backbone.width)
    torch.testing.assert_close(m.projection()(features), m.head(features)[:, :192])
