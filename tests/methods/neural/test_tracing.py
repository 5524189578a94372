"""A trace, given new inputs, returns what its function would."""

import torch
from hypothesis import example, given
from hypothesis import strategies as st

from adbench.methods.neural.tracing import trace

CAPTURED = torch.arange(9.0).view(3, 3)


def through_a_view(a, b):
    a = a.clone()
    a.diagonal().mul_(b[0])
    return a


def transposed_in_place(a, b):
    alias = (a := a.clone()).view(3, 3)
    return alias.t_() - a


OPERATIONS = [
    through_a_view,
    transposed_in_place,
    lambda a, b: a @ b.T,
    lambda a, b: a.view(3, 3) * CAPTURED,
    lambda a, b: torch.tensor([[1.0, 2.0, 3.0]] * 3).add_(b),
    lambda a, b: a.gather(1, b.sort().indices),
    lambda a, b: torch.stack(a.unbind(1)[::-1]),
    lambda a, b: torch.where(a > 0, a, b.sum(0, keepdim=True)),
    lambda a, b: torch.func.grad(lambda x: (x.tanh() * b).sum())(a),
    lambda a, b: torch.vmap(torch.mul)(a, b),
]


@example(OPERATIONS)
@given(st.lists(st.sampled_from(OPERATIONS), max_size=8))
def test_any_sequence_of_operations(operations):
    def function(a, b):
        for operation in operations:
            a, b = operation(a, b).contiguous(), a
        return [a, b]

    first, *later = torch.randn(3, 2, 3, 3, generator=torch.Generator().manual_seed(0))
    graph = trace(function, list(first.clone()))
    for inputs in later:
        torch.testing.assert_close(graph(*inputs), function(*inputs), rtol=0, atol=0)
