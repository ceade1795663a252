"""Code that needs one of the package's optional extras."""

from importlib import import_module


def missing_extra(module: str, extra: str) -> str:
    """Imports the module. If a library that it needs is absent, returns the sentence that says how to get it."""
    try:
        import_module(module)
    except ModuleNotFoundError as error:
        return (
            f"This needs the extra skillsyncd[{extra}] ({error.name} is missing): reinstall skillsyncd with it, as in "
            f"`uv tool install --reinstall '.[{extra}]'` in its source folder, then restart."
        )
    return ""
