"""Waits for an order on standard input, then runs one script as `python FILE` would.

If the script defines `execute`, it calls that and keeps the value.
"""

import sys

# Before 3.11, the workspace comes first on the path, and could stand in for any module below.
if "" in sys.path:
    sys.path.remove("")

import ast
import gc
import importlib
import json
import os
import types
from typing import Any

ORDER_DIGITS = 10
VARARGS = 0x04


def read(size: int) -> bytes:
    """Reads no further than it must: the rest of the input is the script's."""
    data = bytearray()
    while len(data) < size:
        piece = os.read(0, size - len(data))
        if not piece:
            sys.exit(0)
        data += piece
    return bytes(data)


def defines_execute(tree: ast.Module) -> bool:
    for node in tree.body:
        names = [getattr(node, "name", None)]
        names += [getattr(target, "id", None) for target in getattr(node, "targets", [])]
        if isinstance(node, ast.ImportFrom):
            names += [alias.asname or alias.name for alias in node.names]
        if "execute" in names:
            return True
    return False


def call(execute: Any, document: dict[str, Any]) -> Any:
    arguments = [document["params"], document["context"]]
    code = getattr(execute, "__code__", None)
    if code and not code.co_flags & VARARGS:
        del arguments[code.co_argcount :]
    value = execute(*arguments)
    if isinstance(value, types.CoroutineType):
        import asyncio

        return asyncio.run(value)
    return value


def run(order: dict[str, Any]) -> None:
    entry = order["entry"]
    os.environ.update(order["secrets"])
    sys.argv = [entry]
    sys.path.insert(0, os.path.dirname(os.path.realpath(entry)))
    importlib.invalidate_caches()
    with open(entry, "rb") as file:
        tree = ast.parse(file.read(), entry)

    # A file with a function is not __main__, or its own guard would do the work a second time.
    is_function = defines_execute(tree)
    module = types.ModuleType("__block__" if is_function else "__main__")
    module.__file__ = entry
    sys.modules[module.__name__] = module
    if is_function:
        os.write(1, order["marker"].encode())
        os.dup2(2, 1)
    exec(compile(tree, entry, "exec"), module.__dict__)  # noqa: S102
    if is_function:
        value = call(module.execute, json.loads(order["document"]))
        with open(order["result"], "w", encoding="ascii") as result:
            result.write("" if value is None else json.dumps(value, allow_nan=False))


def report(kind: type[BaseException], error: BaseException, trace: "types.TracebackType | None") -> None:
    """Prints a traceback without the runner's own frames."""
    while trace and trace.tb_frame.f_globals is globals():
        trace = trace.tb_next
    sys.__excepthook__(kind, error.with_traceback(trace), trace)


runner = sys.modules[__name__]  # keeps these globals alive when a script becomes __main__
sys.excepthook = report
os.environ.pop("PYTHONSAFEPATH", None)
gc.freeze()  # the collection at exit then skips all that was loaded while waiting
run(json.loads(read(int(read(ORDER_DIGITS)))))
