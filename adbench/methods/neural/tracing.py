"""Recording the operations that a function runs, to repeat them without vmap's and autograd's work.

torch's `make_fx` gives the same graph, but imports the compiler and simulates each operation, which
takes longer than most fits do.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, fx, nn
from torch.fx.node import map_aggregate
from torch.utils._python_dispatch import TorchDispatchMode

aten = torch.ops.aten


class Layout(NamedTuple):
    shape: torch.Size
    strides: tuple[int, ...]
    offset: int
    dtype: torch.dtype


def trace(function: Callable[..., list[Tensor]], inputs: Sequence[Tensor]) -> fx.GraphModule:
    """A node that holds a tensor has its `Layout` in `meta["layout"]`."""
    recorder = _Recorder(inputs)
    with recorder:
        outputs = function(*inputs)
    recorder.graph.output(list(map(recorder.node, outputs)))
    recorder.graph.eliminate_dead_code()
    return fx.GraphModule(recorder.constants, recorder.graph)


class _Recorder(TorchDispatchMode):
    def __init__(self, inputs: Sequence[Tensor]) -> None:
        super().__init__()
        self.graph, self.constants = fx.Graph(), nn.Module()
        self.nodes: dict[Tensor, fx.Node] = {}  # tensors hash by identity
        for i, tensor in enumerate(inputs):
            self._note(tensor, self.graph.placeholder(f"input_{i}"))

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # skipping the compiler would import it

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if op is aten.lift_fresh.default:  # `torch.tensor`, made anew at each call
            op = aten.lift_fresh_copy.default
        if torch.Tag.inplace_view in op.tags:  # such as `t_`, on a node that other views may share
            self._note(args[0], self.graph.call_function(aten.alias.default, (self.node(args[0]),)))
        sources: Any = map_aggregate((args, kwargs or {}), self.node)
        result = op(*args, **kwargs or {})
        node = self.graph.call_function(op, *sources)
        self._note(result, node)
        if op.is_view and node.meta.get("layout", node) == sources[0][0].meta["layout"]:
            self.nodes[result] = sources[0][0]  # a view that changes nothing
        return result

    def node(self, value: Any) -> Any:
        """The node that holds a tensor. One that no recorded operation made is a constant."""
        if not isinstance(value, Tensor):
            return value
        if value not in self.nodes:
            name = f"constant_{len(self.nodes)}"
            self.constants.register_buffer(name, value)
            self._note(value, self.graph.create_node("get_attr", name))
        return self.nodes[value]

    def _note(self, result: Any, node: fx.Node) -> None:
        if isinstance(result, Tensor):
            self.nodes[result] = node
            layout = result.shape, result.stride(), int(result.storage_offset()), result.dtype
            node.meta["layout"] = Layout(*layout)
        elif isinstance(result, list | tuple):
            for i, part in enumerate(result):
                self._note(part, self.graph.call_function(operator.getitem, (node, i)))
