"""Which module is running. It is read from the stack, so the model gets no hook."""

import inspect
import weakref

import torch


class ModulePaths:
    """Paths start at the outermost running module, as in its `named_modules`."""

    def __init__(self) -> None:
        self._root: weakref.ref[torch.nn.Module] | None = None
        self._paths: dict[int, str] = {}

    def current(self) -> str:
        running, frame = [], inspect.currentframe()
        while frame is not None:
            is_method = frame.f_code.co_name in ("forward", "_call_impl")
            if is_method and isinstance(owner := frame.f_locals.get("self"), torch.nn.Module):
                running.append(owner)
            frame = frame.f_back
        if not running:
            return ""
        if self._root is None or self._root() is not running[-1] or id(running[0]) not in self._paths:
            self._root = weakref.ref(running[-1])
            self._paths = {id(module): path for path, module in running[-1].named_modules()}
        return next(self._paths[id(module)] for module in running if id(module) in self._paths)
