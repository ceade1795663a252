"""The one seam for what differs between Linux, macOS and Windows. Standard library only: the bridge uses it."""
