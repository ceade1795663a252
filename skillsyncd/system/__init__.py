"""The one seam for what differs between Linux, macOS and Windows. Standard library only: the bridge uses it."""

import sys

if sys.platform == "win32":
    from skillsyncd.system import windows as native
else:
    from skillsyncd.system import posix as native

__all__ = ["native"]
