"""Importing a package's modules without paying for all that its `__init__` imports."""

import sys
from importlib.util import find_spec, module_from_spec


def defer_package(name: str) -> None:
    """Its `__init__` runs when a name is first taken from the package itself, which then works as ever."""
    spec = find_spec(name)
    assert spec and spec.loader
    loader = spec.loader
    package = sys.modules[name] = module_from_spec(spec)

    def load(attribute: str) -> object:
        if attribute.startswith("__"):  # tools that look over every module ask for these
            raise AttributeError(attribute)
        del vars(package)["__getattr__"]
        loader.exec_module(package)
        return getattr(package, attribute)

    vars(package)["__getattr__"] = load
    parent, _, child = name.rpartition(".")
    if parent:
        setattr(sys.modules[parent], child, package)
