"""Each loss and its gradient against values from the authors' code."""

import json
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from torch.nn.functional import one_hot

from adbench.methods.neural import compiler
from adbench_plugins.methods.ssl import ccssl, common, dssl, lassl, simple

ENTRIES = json.loads((Path(__file__).parent / "ssl-losses.json").read_text())["entries"]


def golden(name, wrt=None):
    def tensors(values):
        return {
            key: torch.tensor(value, dtype=torch.float64) if isinstance(value, list) else value
            for key, value in values.items()
        }

    inputs = tensors(ENTRIES[name]["inputs"])
    if wrt:
        inputs[wrt].requires_grad_()
    return SimpleNamespace(**inputs), SimpleNamespace(**tensors(ENTRIES[name]["expected"]))


def same(actual, expected):
    expected = torch.as_tensor(expected, dtype=torch.float64)
    torch.testing.assert_close(actual.detach(), expected, atol=1e-9, rtol=0)


def same_loss(loss, wrt, expected):
    same(loss, expected.loss)
    same(torch.autograd.grad(loss, wrt)[0], expected.grad)


def test_mixmatch():
    g, expected = golden("mixmatch", "logits_student")
    targets = common.guess(torch.cat([g.logits_view1, g.logits_view2]), 2, g.T)
    same(targets, expected.targets)
    same_loss(common.squared_error(targets, g.logits_student).mean(), g.logits_student, expected)


def test_fixmatch():
    g, expected = golden("fixmatch", "logits_strong")
    targets = common.confident(common.softmax(g.logits_weak), g.tau)
    same(targets, one_hot(expected.pseudo_labels.long()) * expected.mask[:, None])
    same_loss(common.cross_entropy(targets, g.logits_strong), g.logits_strong, expected)


def test_simple_unsupervised():
    g, expected = golden("simple_unsupervised", "logits_strong")
    loss = simple.unsupervised_loss(g.targets, g.logits_strong[None], g.tau_c)
    same_loss(loss, g.logits_strong, expected)


def test_simple_pairs():
    g, expected = golden("simple_pair", "logits_strong")
    loss = simple.pair_loss(g.targets, g.logits_strong[None], g.tau_c, g.tau_s)
    same_loss(loss, g.logits_strong, expected)


@pytest.mark.parametrize("name", ["ccssl_contrastive", "ccssl_contrastive_push"])
def test_ccssl(name):
    g, expected = golden(name, "z1")
    q, z = g.logits_weak.softmax(1), torch.cat([g.z1, g.z2])
    same_loss(ccssl.class_aware_contrast(q, z, g.temperature, g.tau_push), g.z1, expected)


def test_lassl_contrast():
    g, expected = golden("lassl_contrastive", "z")
    same_loss(lassl.contrast(g.z, g.targets, g.temperature, g.epsilon), g.z, expected)


def propagated(g, z_target):
    z = torch.cat([g.z_source, z_target])
    y = torch.cat([g.y_source, torch.zeros(len(g.z_target), 3)])
    (near,) = lassl.graphs((z @ z.T / g.temperature).exp(), y, [torch.arange(len(y))], g.top_k)
    spread = lassl.propagate(near, y, g.alpha)
    return common.normalise(spread[len(g.z_source) + g.n_skip :])


@pytest.mark.parametrize("name", ["lassl_propagation", "lassl_propagation_soft_sources"])
def test_lassl_propagation(name):
    g, expected = golden(name)
    same(propagated(g, g.z_target), expected.probabilities)


def test_lassl_schedule():
    g, expected = golden("lassl_schedule")
    same(lassl.contrast_weight(g.epochs), expected.weights)


def test_dssl():
    g, expected = golden("dssl", "logits_u1")
    x = torch.zeros(len(g.labels), 4, dtype=torch.float64)
    net = SimpleNamespace(
        features=lambda rows: (torch.cat([x, g.f1]), torch.cat([x, g.f2])),
        logits=lambda *f: (
            torch.cat([g.logits_x1, g.logits_u1]),
            torch.cat([g.logits_x2, g.logits_u2]),
        ),
    )
    step = SimpleNamespace(net=net, x=x, y=one_hot(g.labels.long()).double(), u=g.f1)
    same(dssl.difference(g.f1, g.f2), expected.r_d)
    same_loss(dssl.DSSL(threshold=g.tau, lam=g.lam, beta=g.beta).loss(step), g.logits_u1, expected)


def test_the_losses_when_compiled(compiler_cache):
    def fixmatch(g, logits):
        return common.cross_entropy(common.confident(common.softmax(g.logits_weak), g.tau), logits)

    def pairs(g, logits):
        return simple.pair_loss(g.targets, logits[None], g.tau_c, g.tau_s)

    def contrast(g, z):
        return lassl.contrast(z, g.targets, g.temperature, g.epsilon)

    cases = [("fixmatch", "logits_strong"), ("simple_pair", "logits_strong")]
    cases += [("lassl_contrastive", "z")]
    given, expected = zip(*(golden(name) for name, _ in cases), strict=True)
    inputs = [getattr(g, wrt) for g, (_, wrt) in zip(given, cases, strict=True)]

    graph, spread = golden("lassl_propagation")

    def outputs(z, *inputs):
        each = zip((fixmatch, pairs, contrast), given, inputs, strict=True)
        losses = [out for loss, g, x in each for out in torch.func.grad_and_value(loss, 1)(g, x)]
        return [propagated(graph, z), *losses]

    inputs = [graph.z_target, *inputs]
    traced = compiler.trace(outputs, inputs)
    program = compiler.load_or_compile(traced, inputs, compiler.cache_folder("losses"), True)
    values = [spread.probabilities, *(x for each in expected for x in (each.grad, each.loss))]
    for found, value in zip(program(inputs), values, strict=True):
        same(found, value)
