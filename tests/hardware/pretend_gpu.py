"""A second device for a machine that has none. It does real arithmetic, and is as strict as a GPU.

Its tensors say that they are on "meta" and keep their numbers on the CPU. They cannot meet a CPU
tensor in an operation, or become NumPy arrays. It shows nothing about CUDA's kernels.
"""

from contextlib import contextmanager

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map

from engine.hardware import Hardware

DEVICE = torch.device("meta")
HARDWARE = Hardware(DEVICE, torch.float32)
aten = torch.ops.aten
# CUDA lets these take their indices, or their source, from the CPU.
MAY_MIX = (aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_, aten.copy_)


class Away(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    @staticmethod
    def __new__(cls, numbers):
        tensor = cls._make_wrapper_subclass(
            cls,
            numbers.shape,
            numbers.stride(),
            numbers.storage_offset(),
            dtype=numbers.dtype,
            device=DEVICE,
        )
        tensor.numbers = numbers
        return tensor

    @classmethod
    def __torch_dispatch__(cls, operation, types, args=(), kwargs=None):
        return _compute(operation, args, kwargs or {})

    def tolist(self):
        return self.numbers.tolist()


def _compute(operation, args, kwargs):
    tensors = [each for each in tree_leaves((args, kwargs)) if isinstance(each, torch.Tensor)]
    away = [each for each in tensors if isinstance(each, Away)]
    is_mixed = away and any(not isinstance(each, Away) and each.dim() for each in tensors)
    may_mix = operation.overloadpacket in MAY_MIX and isinstance(args[0], Away)
    if is_mixed and not may_mix and operation.overloadpacket is not aten.copy_:
        raise RuntimeError(f"Expected all tensors to be on the same device, in {operation}.")
    target = kwargs.get("device") or (DEVICE if away else None)
    if not away and target != DEVICE:
        return operation(*args, **kwargs)
    if "device" in kwargs:
        kwargs = kwargs | {"device": torch.device("cpu")}
    inner = tree_map(lambda each: each.numbers if isinstance(each, Away) else each, (args, kwargs))
    result = operation(*inner[0], **inner[1])
    if operation.overloadpacket.__name__.endswith("_") and isinstance(result, torch.Tensor):
        return args[0]
    if target != DEVICE:
        return result
    return tree_map(lambda each: Away(each) if isinstance(each, torch.Tensor) else each, result)


class _Operations(TorchDispatchMode):
    count = 0

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        self.count += Away in types
        return _compute(operation, args, kwargs or {})


class _Literals(TorchFunctionMode):
    """torch drops the numbers of a list that is put on "meta", before any operation sees them."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if function in (torch.tensor, torch.as_tensor) and kwargs.get("device") == DEVICE:
            return function(*args, **kwargs | {"device": "cpu"}).to(DEVICE)
        if function in (torch.Tensor.__getitem__, torch.Tensor.__setitem__):
            lists = isinstance(args[1], list)
            args = (args[0], torch.tensor(args[1]) if lists else args[1], *args[2:])
            if len(args) == 3 and isinstance(args[2], bool):
                args = (*args[:2], torch.tensor(args[2]))
        return function(*args, **kwargs)


@contextmanager
def pretending():
    # A parameter that is converted in place would keep its old numbers.
    torch.__future__.set_overwrite_module_params_on_conversion(True)
    try:
        with _Literals(), _Operations() as operations:
            yield
    finally:
        torch.__future__.set_overwrite_module_params_on_conversion(False)
    assert operations.count, "Nothing ran on the device."
