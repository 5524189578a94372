"""Compiling a stack's gradient for a CPU, without changing one bit of it.

Whether a step is compiled depends on the size of the job and on the cache, so it must not affect
results. Only operations that IEEE 754 rounds in one way are therefore fused. Sums, matrix products
and functions such as exp stay calls to torch's own kernels.
"""

import copy
import logging
import os
import platform
import shutil
import warnings
from collections.abc import Callable, Sequence
from operator import attrgetter
from pathlib import Path
from zipfile import ZipFile

import platformdirs
import torch
from torch import Tensor, fx
from torch.utils._pytree import TreeSpec, tree_flatten, tree_leaves, tree_unflatten

from adbench.digest import digest
from adbench.errors import is_out_of_memory, unknown
from adbench.files import replacing, suppress_damage
from adbench.methods.neural.objective import Inputs, Outputs
from adbench.methods.neural.randomness import Request
from adbench.methods.neural.tracing import trace
from adbench.methods.neural.trainer import Gradient

TRACE_FROM = 50  # steps of a stack, from which tracing saves more time than it takes
COMPILE_FROM = 120  # estimated seconds of training, from which compiling does
# The operations that round in only one way, and so may be fused. Indexing is slower fused.
EXACT = """
    add sub rsub mul div neg abs floor relu threshold_backward leaky_relu leaky_relu_backward
    minimum maximum amin amax clamp clamp_min clamp_max where masked_fill eq ne ge gt le lt
    logical_and logical_or logical_not bitwise_and bitwise_or bitwise_not
    _to_copy convert_element_type view _unsafe_view reshape t transpose permute expand repeat
    unsqueeze squeeze slice select split split_with_sizes unbind cat stack constant_pad_nd clone
    detach alias slice_backward select_backward slice_scatter select_scatter copy
    zeros ones full zeros_like ones_like full_like new_zeros new_ones scalar_tensor arange iota
    inductor_force_stride_order
"""

Program = Callable[[list[Tensor]], list[Tensor]]


def should_trace(calls: int) -> bool:
    return _chosen(calls >= TRACE_FROM)


def should_compile(seconds: float) -> bool:
    return _chosen(seconds >= COMPILE_FROM) and bool(shutil.which(os.environ.get("CXX", "g++")))


def cache_folder(*network: object) -> Path:
    """Where the code for this method and network is kept. It exists once there is some."""
    return Path(platformdirs.user_cache_dir("adbench"), "compiled", digest(*network))


def _chosen(pays_back: bool) -> bool:
    choices = {"auto": pays_back, "always": True, "never": False}
    if (choice := os.environ.get("ADBENCH_COMPILE") or "auto") not in choices:
        raise unknown("ADBENCH_COMPILE", choice, choices)
    return choices[choice]


class Diverged(Exception):
    """A program that has already trained some steps differs from the gradient itself."""


class Traced:
    """Runs the gradient as compiled code if there is any, and else as a list of operations."""

    def __init__(self, gradient: Gradient, steps: int, cache: Path, may_compile: bool) -> None:
        self.gradient, self.steps = gradient, steps  # for each stack
        self.cache, self.may_compile = cache, may_compile
        self.programs: list[Program] = []  # the quickest first
        self.structure: TreeSpec  # of the outputs, known from the first call
        self.calls = 0

    def __call__(self, requests: Sequence[Request], inputs: Inputs) -> Outputs:
        self.calls += 1
        tensors = tree_leaves(inputs)
        if self.programs and self.calls.bit_count() > 1 and self.calls % self.steps:
            return tree_unflatten(self.programs[0](tensors), self.structure)

        # At calls 1, 2, 4, 8 and so on, and at each stack's last, the program is checked.
        outputs = self.gradient(requests, inputs)
        expected, self.structure = tree_flatten(outputs)
        if self.calls == 1:
            self._build(requests, inputs)
        while self.programs and not all(
            map(_same, self.programs[0](tensors), expected, strict=True)
        ):
            if self.calls > 2:
                raise Diverged
            del self.programs[0]
        return outputs

    def _build(self, requests: Sequence[Request], inputs: Inputs) -> None:
        tensors, structure = tree_flatten(inputs)

        def flat(*tensors: Tensor) -> list[Tensor]:
            return tree_leaves(self.gradient(requests, tree_unflatten(tensors, structure)))

        try:
            graph = trace(flat, tensors)
            self.programs = [torch.no_grad()(lambda tensors: graph.forward(*tensors))]
            if compiled := load_or_compile(graph, tensors, self.cache, self.may_compile):
                self.programs.insert(0, compiled)
        except Exception as error:  # the gradient itself has just run, so training can go on
            if is_out_of_memory(error):
                raise
            reason = str(error).strip().partition("\n")[0]
            warnings.warn(f"could not be compiled, which only costs time: {reason}", stacklevel=1)


def load_or_compile(
    graph: fx.GraphModule, inputs: list[Tensor], cache: Path, may_compile: bool
) -> Program | None:
    """The graph as machine code, cached by its operations and constants so as never to be stale."""
    captured = [attrgetter(node.target)(graph) for node in graph.graph.find_nodes(op="get_attr")]
    constants = [(x.tolist(), x.stride(), str(x.dtype)) for x in captured]
    layouts = [(x.shape, x.stride(), str(x.dtype)) for x in inputs]
    machine = platform.node(), torch.__version__, torch.get_num_threads()
    path = cache / f"{digest(graph.code, constants, layouts, machine, EXACT)}.pt2"
    if not _is_whole(path):
        if not may_compile:
            return None
        with replacing(path) as scratch, warnings.catch_warnings(action="ignore"):
            _compile(graph, inputs, scratch)
    # The public loader would first import the whole compiler, which takes seconds.
    return torch._C._aoti.AOTIModelPackageLoader(str(path), "model", True, 1, -1).run


def _is_whole(package: Path) -> bool:
    with suppress_damage(), ZipFile(package) as archive:
        return archive.testzip() is None
    return False


def _compile(traced: fx.GraphModule, inputs: list[Tensor], path: Path) -> None:
    import torch._inductor.inductor_prims
    from torch._inductor import aot_compile, list_mode_options
    from torch._inductor.package import package_aoti

    for name in "_inductor.ir", "utils.cpp_extension":  # they report kernel calls and absent CUDA
        logging.getLogger(f"torch.{name}").setLevel(logging.ERROR)
    module = fx.GraphModule(traced, copy.deepcopy(traced.graph))
    _pin_layouts(module.graph)
    for node in module.graph.nodes:
        node.meta.clear()
    module.recompile()
    _mark_exact(module.graph)
    options = list_mode_options("lite") | {  # which generates code only for marked operations
        "use_post_grad_passes": True,
        "post_grad_custom_post_pass": _mark_exact,  # decomposing an operation loses its mark
        "pattern_matcher": False,
        "emulate_precision_casts": True,
        "allow_buffer_reuse": True,
        "use_dce": True,
        "compile_threads": 1,
        "aot_inductor.package": True,
        "aot_inductor.compile_wrapper_opt_level": "O0",
    }
    with torch.no_grad(), fx.traceback.preserve_node_meta():
        package_aoti(str(path), aot_compile(module, tuple(inputs), options=options))  # type: ignore[arg-type]


def _pin_layouts(graph: fx.Graph) -> None:
    """Give torch's kernels the layouts that they had in the trace, which decide a sum's order."""
    for node in list(graph.nodes):
        if node.op != "call_function" or _is_exact(node):
            continue
        for source in node.all_input_nodes:
            x = source.meta.get("layout")
            if x and len(x.shape) > 1 and 0 not in x.strides:
                # Softmax kernels return contiguous tensors, but the compiler expects the input's.
                strides = (node.meta["layout"] if "softmax" in _name(node) else x).strides
                with graph.inserting_before(node):
                    pin = torch.ops.prims.inductor_force_stride_order.default
                    node.replace_input_with(source, graph.call_function(pin, (source, strides)))


def _mark_exact(graph: fx.Graph) -> None:
    for node in filter(_is_exact, graph.nodes):
        node.meta["custom"] = {"compile_with_inductor": {}}


def _is_exact(node: fx.Node) -> bool:
    return _name(node) in EXACT.split() and bool(node.kwargs.get("alpha", 1) == 1)


def _name(node: fx.Node) -> str:
    """`add` for `aten.add_.Tensor`."""
    return getattr(node.target, "__name__", "").partition(".")[0].removesuffix("_")


def _same(a: Tensor, b: Tensor) -> bool:
    return a.shape == b.shape and torch.allclose(a, b, rtol=0, atol=0, equal_nan=True)
