"""Each loss against a slow and obvious version."""

import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from skulens_training.embedding.methods.byol import byol_loss
from skulens_training.embedding.methods.cs_scl import cs_scl_loss
from skulens_training.embedding.methods.moco import info_nce
from skulens_training.embedding.methods.simclr import nt_xent
from skulens_training.embedding.methods.supcon import supcon_loss
from tests.support.training import method

seeds = st.integers(0, 10**6)
temperatures = st.floats(0.02, 1)
label_lists = st.lists(st.integers(0, 3), min_size=2, max_size=9)


def vectors(seed, *shape):
    return torch.from_numpy(np.random.default_rng(seed).normal(size=shape))


def unit(vector):
    return np.asarray(vector) / math.sqrt(sum(float(x) ** 2 for x in vector))


def log_softmax(z, i, p, temperature):
    weight = [math.exp(unit(z[i]) @ unit(other) / temperature) for other in z]
    return math.log(weight[p] / sum(w for a, w in enumerate(weight) if a != i))


def over_positives(labels, term):
    means = []
    for i, label in enumerate(labels):
        if positives := [p for p, other in enumerate(labels) if other == label and p != i]:
            means.append(np.mean([term(i, p) for p in positives]))
    return np.mean(means) if means else 0.0


def slow_cs_scl(common, style, labels, temperature, alpha, beta):
    def term(i, p):
        distance = math.dist(unit(style[i]), unit(style[p]))
        return -log_softmax(common, i, p, temperature) + alpha * log_softmax(style, i, p, temperature) - beta * distance

    return over_positives(labels, term)


@given(seeds, st.integers(2, 6), temperatures)
def test_nt_xent(seed, n, temperature):
    z = vectors(seed, n, 2, 5)
    views = [*z[:, 0].numpy(), *z[:, 1].numpy()]
    both = [-log_softmax(views, i, i + n, temperature) - log_softmax(views, i + n, i, temperature) for i in range(n)]
    assert nt_xent(z, temperature=temperature).item() == pytest.approx(sum(both) / (2 * n))


@given(seeds, st.integers(1, 5), temperatures)
def test_info_nce(seed, n, temperature):
    queries, keys = vectors(seed, 2, n, 5)
    queue = [unit(key) for key in vectors(seed + 1, 7, 5).numpy()]
    losses = []
    for query, key in zip(queries.numpy(), keys.numpy(), strict=True):
        weights = [math.exp(unit(query) @ other / temperature) for other in [unit(key), *queue]]
        losses.append(-math.log(weights[0] / sum(weights)))
    loss = info_nce(queries, keys, torch.from_numpy(np.array(queue)), temperature=temperature)
    assert loss.item() == pytest.approx(np.mean(losses))


@given(seeds, st.integers(1, 5))
def test_byol(seed, n):
    predictions, targets = vectors(seed, 2, n, 2, 5)
    each = [
        math.dist(unit(p[0]), unit(t[1])) ** 2 + math.dist(unit(p[1]), unit(t[0])) ** 2
        for p, t in zip(predictions.numpy(), targets.numpy(), strict=True)
    ]
    assert byol_loss(predictions, targets).item() == pytest.approx(np.mean(each))


def test_cross_entropy_gives_each_view_its_pictures_label():
    logits, labels = vectors(0, 4, 2, 3), [2, 0, 1, 1]
    each = [-math.log(math.exp(v[labels[i]]) / sum(map(math.exp, v))) for i in range(4) for v in logits[i].tolist()]
    assert method("cross-entropy", views=2).loss([logits], torch.tensor(labels)).item() == pytest.approx(np.mean(each))


@given(seeds, label_lists, temperatures)
def test_supcon(seed, labels, temperature):
    z = vectors(seed, len(labels), 5)
    slow = over_positives(labels, lambda i, p: -log_softmax(z.numpy(), i, p, temperature))
    assert supcon_loss(z, torch.tensor(labels), temperature=temperature).item() == pytest.approx(slow)


@given(seeds, label_lists, temperatures, st.floats(0, 1), st.floats(0, 1))
def test_cs_scl(seed, labels, temperature, alpha, beta):
    common, style = vectors(seed, 2, len(labels), 5)
    loss = cs_scl_loss(common, style, torch.tensor(labels), temperature=temperature, alpha=alpha, beta=beta)
    assert loss.item() == pytest.approx(slow_cs_scl(common.numpy(), style.numpy(), labels, temperature, alpha, beta))


@pytest.mark.parametrize(("name", "style_start"), [("cs-scl", 192), ("cs-scl-overlap", 164)])
def test_the_fields_are_the_studys_slices(name, style_start):
    z, labels = vectors(0, 4, 2, 256), [0, 1, 0, 2]
    views = z.flatten(0, 1).numpy()
    slow = slow_cs_scl(views[:, :192], views[:, style_start:], np.repeat(labels, 2), 0.2, 0.3, 0.4)
    loss = method(name, views=2, temperature=0.2, alpha=0.3, beta=0.4).loss([z], torch.tensor(labels))
    assert loss.item() == pytest.approx(slow)


@pytest.mark.parametrize("name", ["cs-scl", "cs-scl-overlap"])
def test_with_no_style_terms_cs_scl_is_supcon_on_the_common_field(name):
    z, labels = vectors(0, 4, 2, 256), torch.tensor([0, 1, 0, 2])
    torch.testing.assert_close(
        method(name, views=2, alpha=0, beta=0).loss([z], labels), method("supcon", views=2).loss([z[..., :192]], labels)
    )


def test_equal_styles_have_a_finite_gradient():
    style = torch.ones(4, 8, requires_grad=True)
    cs_scl_loss(vectors(0, 4, 8).float(), style, torch.zeros(4), temperature=0.1, alpha=1, beta=1).backward()
    assert style.grad.isfinite().all()


@pytest.mark.parametrize("weights", [{"alpha": 1, "beta": 0}, {"alpha": 0, "beta": 1}])
def test_each_style_term_pushes_a_skus_styles_apart(weights):
    common, style = vectors(0, 2, 4, 8)
    cs_scl_loss(common, style.requires_grad_(), torch.tensor([0, 0, 1, 1]), temperature=0.5, **weights).backward()
    stepped = style - 0.1 * style.grad
    assert torch.cosine_similarity(*stepped[:2], dim=0) < torch.cosine_similarity(*style[:2], dim=0)
