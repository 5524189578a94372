"""Source files: their hashes, and what they import."""

import ast
import sys
from collections.abc import Iterator
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import NamedTuple

import adbench
from adbench.digest import digest, file_digest

ENVIRONMENT = {"environ", "getenv"}  # the names by which code reads environment variables


class SourceFile(NamedTuple):
    hash: str
    imports: tuple[str, ...]  # module names, and perhaps names within modules
    variables: frozenset[str] = frozenset()  # its texts, if it reads the environment


def code_hash(*files: Path) -> str:
    """A hash of Python files, without their comments, docstrings and layout."""
    return digest(*(_parse(file.read_bytes(), "").hash for file in files))


def content_hash(file: Path) -> str:
    """`code_hash` for Python, a hash of the bytes for the rest, and "" for a missing file."""
    try:
        return code_hash(file) if file.suffix == ".py" else file_digest(file)
    except OSError:
        return ""


def spec_of(module: str) -> ModuleSpec | None:
    """Find a module without running it."""
    if module == "__main__" or not module:
        return None
    if (loaded := sys.modules.get(module)) is not None:
        return getattr(loaded, "__spec__", None)
    parent = module.rpartition(".")[0]
    if not parent:
        return find_spec(module)
    package = spec_of(parent)
    places = package and package.submodule_search_locations
    try:
        return PathFinder.find_spec(module, list(places)) if places else None
    except KeyError:  # a folder without an __init__.py, in a package that is not imported yet
        return None


# Kept for each loaded module: a file edited since its import is not the code that is running.
_READ: dict[str, tuple[ModuleSpec, SourceFile]] = {}


def read_source(spec: ModuleSpec) -> SourceFile:
    origin = str(spec.origin)
    if origin not in _READ or _READ[origin][0] is not spec:
        file = Path(origin)
        if file.suffix == ".py" and file.is_file():
            _READ[origin] = spec, _parse(file.read_bytes(), spec.parent or "")
        else:
            _READ[origin] = spec, SourceFile(content_hash(file), ())
    return _READ[origin][1]


@cache
def _parse(source: bytes, package: str) -> SourceFile:
    try:
        tree = ast.parse(source)
    except SyntaxError, ValueError:  # it fails where it is imported, with a traceback
        return SourceFile(digest(source), ())
    imports: set[str] = set()
    nodes = list(ast.walk(tree))
    for node in nodes:
        imports.update(_imports(node, package))
        if isinstance(node, _DOCUMENTED) and ast.get_docstring(node, clean=False) is not None:
            del node.body[0]
    names = {getattr(node, "attr", None) or getattr(node, "id", None) for node in nodes}
    constants = (node.value for node in nodes if isinstance(node, ast.Constant))
    variables = [text for text in constants if isinstance(text, str)] if names & ENVIRONMENT else []
    code = digest(ast.unparse(tree))
    return SourceFile(code, tuple(sorted(imports - {"adbench"})), frozenset(variables))


_DOCUMENTED = ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef


def _imports(node: ast.AST, package: str) -> Iterator[str]:
    match node:
        case ast.Import(names):
            yield from (alias.name for alias in names)
        case ast.ImportFrom(module, names, level) if level <= len(package.split(".")):
            if package or not level:
                parent = resolve_name("." * level + (module or ""), package)
                yield parent
                yield from (_member(parent, alias.name) for alias in names)
        case ast.Call(
            ast.Attribute(attr="import_module") | ast.Name("import_module" | "__import__"),
            [ast.Constant(str(module))],
        ):
            yield module
        case ast.Attribute(ast.Name("adbench"), name):
            yield _member("adbench", name)


def _member(module: str, name: str) -> str:
    """A public adbench name stands for the module that defines it."""
    homes = adbench._HOMES if module == "adbench" else {}
    return homes.get(name, f"{module}.{name}")
