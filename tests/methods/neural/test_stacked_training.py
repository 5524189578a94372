import itertools
import pickle
from dataclasses import dataclass, replace
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn.functional import cross_entropy

import adbench
from adbench.config.registry import Registry
from adbench.methods.neural import compiler, stacking, trainer
from adbench_plugins.methods.ssl import adbench_methods
from plain_tables import SETTINGS, Loop

METHODS = {name: Registry().methods[name] for name in adbench_methods()}
DEVICES = ["cpu", *(["cuda"] if torch.cuda.is_available() else [])]


def problem(seed, labelled=30, device="cpu", width=15):
    """Classes far enough apart that thresholds are crossed within a few steps."""
    y = np.arange(150) % 4 % 3
    x = np.random.default_rng(seed).normal(size=(150, width)) + 4 * (y[:, None] - 1)
    parts = {"x": x[:labelled], "y": y[:labelled], "unlabelled": x[labelled + seed :]}
    people = np.arange(labelled)
    return adbench.Train(**parts, people=people, classes=tuple("abc"), seed=seed, device=device)


def predictions(method, trains):
    rows = problem(99, width=trains[0].x.shape[1]).unlabelled / 8
    return np.stack([predictor(rows) for predictor in method.fit_stack(trains)])


def without_vmap(method, train):
    net = stacking.train_without_vmap(trainer.Fit(method, train))
    return net(torch.tensor(problem(99).unlabelled / 8)).softmax(1).detach()


class Recorded:
    """Hands the plain loop the numbers that the stacked trainer drew."""

    def __init__(self, numbers):
        self.numbers = iter(numbers)

    def __getattr__(self, _):
        return lambda *_: next(self.numbers)


@pytest.fixture
def drawn(monkeypatch):
    """The random numbers that the second split of a stack is given."""
    numbers, step = [], trainer.Stack._step

    def spy(stack, gradient, now, *drawn):
        numbers.extend(each[1] for each in drawn)
        numbers[-len(drawn)] = drawn[0][1] - stack.rngs[1].rows["labelled"].start
        numbers[1 - len(drawn)] = drawn[1][1] - stack.rngs[1].rows["unlabelled"].start
        step(stack, gradient, now, *drawn)

    monkeypatch.setattr(trainer.Stack, "_step", spy)
    return numbers


def equals_the_plain_loop(name, drawn):
    train, steps = problem(1), 80 if name == "lassl" else 40
    method = replace(METHODS[name], **SETTINGS[name], steps=steps, precision="float64")
    stacked = predictions(method, [problem(0, 20), train])[1]

    torch.manual_seed(train.seed)
    loop = Loop(name, *map(torch.tensor, (train.x, train.y, train.unlabelled)), steps)
    loop.randomness = Recorded(drawn)
    plain = loop.fit()(torch.tensor(problem(99).unlabelled / 8))
    np.testing.assert_allclose(stacked, plain, atol=1e-8)
    assert next(loop.randomness.numbers, None) is None
    drawn.clear()
    return stacked


@pytest.mark.parametrize("name", SETTINGS)
def test_stacked_fit_equals_the_plain_loop(name, drawn):
    equals_the_plain_loop(name, drawn)


@pytest.fixture
def traces(monkeypatch):
    """Each gradient that a stack traces."""
    made = []
    monkeypatch.setattr(
        stacking, "Traced", lambda *args: made.append(compiler.Traced(*args)) or made[-1]
    )
    return made


@pytest.mark.filterwarnings("error::UserWarning")
def test_the_compiled_step_equals_the_plain_loop_and_the_eager_one_to_the_bit(
    drawn, traces, monkeypatch, compiler_cache
):
    eager = equals_the_plain_loop("mixmatch", drawn)
    monkeypatch.setenv("ADBENCH_COMPILE", "always")
    np.testing.assert_array_equal(equals_the_plain_loop("mixmatch", drawn), eager)
    assert [len(each.programs) for each in traces] == [2]  # compiled, and traced


@pytest.mark.filterwarnings("error::UserWarning")
def test_without_a_compiler_the_trace_gives_the_same_bits(traces, monkeypatch, tmp_path):
    method = replace(METHODS["freematch"], steps=7, architecture="mlp", dropout=0.2)
    eager = predictions(method, [problem(0)])
    for name, value in {
        "ADBENCH_COMPILE": "always",
        "CXX": "none",
        "XDG_CACHE_HOME": tmp_path,
    }.items():
        monkeypatch.setenv(name, str(value))
    np.testing.assert_array_equal(predictions(method, [problem(0)]), eager)
    assert [len(each.programs) for each in traces] == [1]


def test_a_trace_that_would_freeze_a_python_number_is_dropped(traces, monkeypatch):
    weights = itertools.count()

    class Impure(adbench.Neural):
        def loss(self, step):
            return next(weights) * cross_entropy(step.net(step.x), step.y)

    monkeypatch.setattr(compiler, "TRACE_FROM", 0)
    Impure(steps=3, architecture="mlp").fit(problem(0))
    assert [each.programs for each in traces] == [[]]


def test_a_trace_that_goes_wrong_later_leaves_no_mark(monkeypatch):
    class Late(adbench.Neural):
        def loss(self, step):
            return cross_entropy(step.net(step.x), step.y)

    def wrong_from_the_third_step(graph, inputs, cache, may_compile):
        calls = itertools.count(1)
        return lambda x: [out * (1 if next(calls) < 3 else -1) for out in graph.forward(*x)]

    method = Late(steps=6, architecture="mlp")
    eager = predictions(method, [problem(0)])
    monkeypatch.setattr(compiler, "TRACE_FROM", 0)
    monkeypatch.setattr(compiler, "load_or_compile", wrong_from_the_third_step)
    with pytest.warns(UserWarning, match="trained again"):
        np.testing.assert_array_equal(predictions(method, [problem(0)]), eager)


def test_a_term_that_starts_late_and_cannot_be_traced_is_noticed(monkeypatch):
    class ThroughNumpy(torch.autograd.Function):
        forward = staticmethod(lambda x: torch.from_numpy(np.tanh(x.detach().numpy())))
        setup_context = staticmethod(lambda ctx, inputs, output: None)
        backward = staticmethod(lambda ctx, grad: grad)
        vmap = staticmethod(lambda info, dims, x: (ThroughNumpy.apply(x), dims[0]))

    class Late(adbench.Neural):
        def loss(self, step):
            extra = ThroughNumpy.apply(step.net(step.u)).square().mean()
            return cross_entropy(step.net(step.x), step.y) + (step.t >= 9) * extra

    method = Late(steps=12, architecture="mlp")
    eager = predictions(method, [problem(0)])
    monkeypatch.setattr(compiler, "TRACE_FROM", 0)
    with pytest.warns(UserWarning, match="trained again"):
        np.testing.assert_array_equal(predictions(method, [problem(0)]), eager)


def test_compiled_code_is_never_stale_or_damaged(compiler_cache):
    x, cache = [torch.ones(3)], compiler.cache_folder("scaled")

    def scaled(factor):
        weight = nn.Parameter(torch.full((3,), factor), requires_grad=False)
        return compiler.trace(lambda x: [x * weight], x)

    assert compiler.load_or_compile(scaled(2.0), x, cache, True)(x)[0].tolist() == [2, 2, 2]
    assert compiler.load_or_compile(scaled(3.0), x, cache, False) is None

    packages = cache.glob("*.pt2")
    whole = {path: path.read_bytes() for path in packages}
    for path, content in whole.items():
        middle = len(content) // 2
        path.write_bytes(content[:middle] + bytes(4096) + content[middle + 4096 :])
    loaded = compiler.load_or_compile(scaled(2.0), x, cache, False)
    for path, content in whole.items():
        path.write_bytes(content)
    assert loaded is None


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", METHODS)
def test_a_split_is_the_same_in_any_stack(name):
    """To the last bit, in float32: a resumed run regroups its stacks."""
    method = replace(METHODS[name], steps=12)
    trains = [problem(seed, 20 + seed) for seed in range(7)]
    together = predictions(method, trains)
    np.testing.assert_array_equal(predictions(method, trains[6:]), together[6:])
    np.testing.assert_array_equal(predictions(method, trains[5:0:-1]), together[5:0:-1])
    assert not np.allclose(together[0], together[1])


def test_a_split_is_the_same_in_a_stack_that_is_worked_in_parts():
    method, trains = replace(METHODS["dssl"], steps=3), [problem(seed) for seed in range(101)]
    together = predictions(method, trains)
    np.testing.assert_array_equal(predictions(method, trains[::20]), together[::20])


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.skipif("cuda" not in DEVICES, reason="needs a GPU")
@pytest.mark.parametrize("name", METHODS)
def test_gpu_equals_cpu(name):
    method = replace(METHODS[name], steps=60, precision="float64", dropout=0.1, weight_decay=0.1)
    cpu, cuda = (predictions(method, [problem(s, device=d) for s in range(3)]) for d in DEVICES)
    np.testing.assert_allclose(cuda, cpu, atol=1e-6)


@pytest.mark.parametrize("name", METHODS)
def test_every_tensor_follows_the_device(name, monkeypatch):
    """On the meta device, mixing in a CPU tensor raises as it would on a GPU."""
    optimiser = Mock()
    optimiser.side_effect = lambda weights, *_: Mock(weights=weights, average=weights, step=step)
    monkeypatch.setattr(trainer, "Optimiser", optimiser)
    monkeypatch.setattr(trainer.Stack, "_finish", Mock())
    step = Mock()
    replace(METHODS[name], steps=5, dropout=0.1).fit_stack([problem(0, device="meta")] * 2)
    assert [call.args[0].device.type for call in step.call_args_list] == ["meta"] * 5


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", ["dssl", "lassl"])
def test_bfloat16_learns_the_same(name, device):
    method, trains = replace(METHODS[name], steps=30), [problem(0, device=device)]
    full, half = (
        predictions(replace(method, precision=p), trains) for p in ("float32", "bfloat16")
    )
    assert 0 < np.abs(full - half).mean() < 0.02


@dataclass(frozen=True)
class Masking(adbench.Neural):
    """Uses boolean indexing and torch's own random numbers, which vmap cannot take."""

    def loss(self, step):
        keep = torch.rand(len(step.x), device=step.x.device) < 0.8
        return cross_entropy(step.net(step.x[keep]), step.y[keep])


@pytest.mark.parametrize("device", DEVICES)
def test_an_unstackable_loss_trains_alone_and_says_why(device):
    trains = [problem(seed, device=device) for seed in range(2)]
    with pytest.warns(UserWarning, match="one split at a time.*random"):
        together, alone = predictions(Masking(steps=80), trains), Masking(steps=80).fit(trains[1])
    np.testing.assert_allclose(together[1], alone(problem(99).unlabelled / 8), atol=1e-6)
    assert (alone(trains[1].x).argmax(1) == trains[1].y).mean() > 0.9


@dataclass(frozen=True)
class Normalised(adbench.Neural):
    """Has buffers."""

    def network(self, n_features, n_classes):
        return nn.Sequential(nn.BatchNorm1d(n_features), nn.Linear(n_features, n_classes))

    def loss(self, step):
        loss = cross_entropy(step.net(step.x), step.y)
        return loss.where(step.progress < 0.5, -loss)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("device", DEVICES)
def test_buffers_are_kept_for_each_split(device):
    method, near = Normalised(steps=40, learning_rate=0.05), problem(0, device=device)
    nets = [fit.net for fit in method.fit_stack([near, replace(near, x=near.x + 100)])]
    shift = nets[1][0].running_mean - nets[0][0].running_mean
    np.testing.assert_allclose(shift, 100, rtol=0.1)
    on_cpu = method.fit_stack([problem(0)])[0].net
    torch.testing.assert_close(nets[0][1].weight, on_cpu[1].weight, atol=1e-3, rtol=0)


def test_random_buffers_and_tied_weights_are_each_splits_own():
    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.first, self.second = nn.Linear(15, 3), nn.Linear(15, 3)
            self.second.weight = self.first.weight
            self.register_buffer("shift", torch.randn(15), persistent=False)

        def forward(self, rows):
            return self.first(rows + self.shift) + self.second(rows)

    class Odd(adbench.Neural):
        def network(self, n_features, n_classes):
            return Net()

        def loss(self, step):
            return cross_entropy(step.net(step.x), step.y)

    method = Odd(steps=20, precision="float64")
    alone = without_vmap(method, problem(1))
    np.testing.assert_allclose(predictions(method, [problem(0), problem(1)])[1], alone, atol=1e-12)


def adversarial(step):
    """Moves the rows along the loss's gradient, and keeps that gradient small."""
    grad = torch.func.grad(lambda x: cross_entropy(step.net(x), step.y))(step.x)
    return cross_entropy(step.net(step.x + grad.detach()), step.y) + grad.square().sum()


def over_views(step):
    logits = torch.vmap(step.net)(torch.stack([step.x, step.weak(step.x)]))
    return cross_entropy(logits.mean(0), step.y)


def through_an_ensemble(step):
    members = {name: torch.stack([w, 0.9 * w]) for name, w in step.net.named_parameters()}
    each = torch.vmap(lambda w, x: torch.func.functional_call(step.net, w, (x,)), (0, None))
    return torch.func.grad(lambda x: each(members, x).square().mean())(step.x).square().sum()


def with_constant_rows(step):
    return cross_entropy(step.net(step.x), step.y) + step.net(torch.ones(2, 15)).square().mean()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "formula", [adversarial, over_views, through_an_ensemble, with_constant_rows]
)
def test_an_unusual_loss_still_stacks(formula):
    class Transforming(adbench.Neural):
        def loss(self, step):
            return formula(step)

    method = Transforming(steps=5, precision="float64")
    alone = without_vmap(method, problem(1))
    np.testing.assert_allclose(predictions(method, [problem(0), problem(1)])[1], alone, atol=1e-10)


def test_a_loss_that_changes_its_random_numbers_is_told_so():
    class Fickle(adbench.Neural):
        def loss(self, step):
            return step.net(step.x).sum() + step.normal(1 + int(step.t)).sum()

    with pytest.raises(ValueError, match="same ones at every step"):
        Fickle(steps=3).fit(problem(0))


@pytest.mark.skipif("cuda" not in DEVICES, reason="needs a GPU")
@pytest.mark.filterwarnings("ignore:trains one split")
@pytest.mark.parametrize("source", [torch.distributions.Beta(0.5, 0.5).sample, np.random.rand])
def test_a_gpu_never_freezes_a_losss_own_random_numbers(source):
    numbers = []

    class Mixing(adbench.Neural):
        def loss(self, step):
            numbers.append(float(source()))
            return numbers[-1] * cross_entropy(step.net(step.x), step.y)

    Mixing(steps=20).fit_stack([problem(0, device="cuda")])
    assert len(set(numbers)) >= 20


def test_training_leaves_the_global_generator_alone():
    before = torch.get_rng_state()
    replace(METHODS["fixmatch"], steps=2).fit(problem(0))
    assert torch.equal(torch.get_rng_state(), before)


def test_a_pickled_predictor_predicts_alike_and_holds_no_training_row():
    train = problem(0)
    (fitted,) = replace(METHODS["dssl"], steps=2).fit_stack([train])
    pickled = pickle.dumps(fitted)
    assert train.x[0].tobytes() not in pickled
    assert train.unlabelled[0].tobytes() not in pickled
    np.testing.assert_array_equal(pickle.loads(pickled)(train.x), fitted(train.x))


def test_weight_decay_and_the_cosine_schedule_equal_torchs(drawn):
    settings = {"learning_rate": 0.02, "weight_decay": 0.5, "lr_schedule": "cosine", "ema": 0.0}
    network = {"architecture": "mlp", "hidden_units": 20, "dropout": 0.25, "precision": "float64"}
    method, train = replace(METHODS["supervised"], steps=30, **settings, **network), problem(1)
    ours = method.fit_stack([problem(0), train])[1](train.x)

    torch.manual_seed(train.seed)
    hidden, head = nn.Linear(15, 20).double(), nn.Linear(20, 3).double()
    adamw = torch.optim.AdamW([*hidden.parameters(), *head.parameters()], 0.02, weight_decay=0.5)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(adamw, 30)
    x, y = torch.tensor(train.x), torch.tensor(train.y)
    for rows, uniform in zip(drawn[::3], drawn[2::3], strict=True):
        adamw.zero_grad()
        cross_entropy(head(hidden(x[rows]).relu() * (uniform >= 0.25) / 0.75), y[rows]).backward()
        adamw.step(), schedule.step()
    np.testing.assert_allclose(ours, head(hidden(x).relu()).softmax(1).detach(), atol=1e-10)


@dataclass(frozen=True)
class Gated(adbench.Neural):
    """Needs one setting as a Python number in its loss, and another in its network."""

    weight: float = 1.0
    slope: float = 0.1

    def network(self, n_features, n_classes):
        layers = nn.Linear(n_features, 64), nn.LeakyReLU(self.slope), nn.Linear(64, n_classes)
        return nn.Sequential(*layers)

    def loss(self, step):
        loss = cross_entropy(step.net(step.x), step.y)
        return loss + self.weight * step.net(step.u).square().mean() if self.weight else loss


ANY = [{}, {"learning_rate": 0.01}, {"weight_decay": 9.0}, {"clip": 0.01}, {"ema": 0.2}]
ANY += [{"steps": 9}, {"lr_schedule": "cosine"}, {"seed_offset": 1}]
AUGMENTED = [*ANY, {"noise": 0.7}, {"mixup": 0.2}, {"threshold": 0.5}]
TINY = {"architecture": "mlp", "hidden_units": 4, "dropout": 0.2, "threshold": 0.0}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("method", "changes", "stacks"),
    [
        (replace(METHODS["fixmatch"], architecture="conv", threshold=0.0), AUGMENTED, 1),
        (replace(METHODS["fixmatch"], **TINY), [*AUGMENTED, {"dropout": 0.5}], 2),
        (Gated(), [{}, {"weight": 0.0}, {"weight": 3.0}, {"slope": 0.5}], 4),
    ],
)
def test_variants_share_a_stack_and_each_ends_as_it_would_alone(
    method, changes, stacks, monkeypatch
):
    method = replace(method, steps=8, lr_schedule="constant")
    variants, train = [replace(method, **change) for change in changes], problem(0)
    finished, finish = set(), trainer.Stack._finish
    monkeypatch.setattr(trainer.Stack, "_finish", lambda s, t: (finished.add(s), finish(s, t)))
    together = [fit(train.x) for fit in method.fit_variants(variants, [train] * len(variants))]
    assert len(finished) == stacks
    np.testing.assert_array_equal(together, [v.fit_stack([train])[0](train.x) for v in variants])
    assert len(np.unique(together, axis=0)) == len(variants)


def test_a_loss_that_ignores_the_pool_equals_its_twin():
    class Noisy(adbench.Neural):
        def loss(self, step):
            return cross_entropy(step.net(step.strong(step.x)), step.y)

    train = problem(0)
    twins = [replace(train, unlabelled=train.x[:n], has_pool=False) for n in (30, 1)]
    first, *others = predictions(Noisy(steps=20), [train, *twins])
    np.testing.assert_array_equal(others, [first, first])


def test_running_out_of_memory_is_not_taken_for_an_unstackable_loss():
    class Hungry(adbench.Neural):
        def loss(self, step):
            if isinstance(self.noise, torch.Tensor):  # so only in a stack
                torch.empty(2**60, dtype=torch.int8)
            return cross_entropy(step.net(step.x), step.y)

    with pytest.raises(RuntimeError, match="allocate"):
        Hungry(steps=2).fit_stack([problem(0)])
