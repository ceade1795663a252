"""What a skill imports. Loaded on first use, because the bridge must start in milliseconds."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from skillsyncd.authoring import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        from importlib import import_module

        authoring = import_module("skillsyncd.authoring")
        if name == "__all__" or name in authoring.__all__:
            return getattr(authoring, name)
        raise AttributeError(f"module 'skillsyncd' has no attribute {name!r}")
