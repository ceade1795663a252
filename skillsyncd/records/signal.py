"""One part telling whoever listens, without knowing who that is."""

import logging
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")
logger = logging.getLogger(__name__)


class Signal(Generic[T]):
    def __init__(self) -> None:
        self.listeners: list[Callable[[T], object]] = []

    def connect(self, listener: Callable[[T], object]) -> Callable[[], None]:
        """Returns what disconnects the listener."""
        self.listeners.append(listener)
        return lambda: self.listeners.remove(listener)

    def emit(self, value: T) -> None:
        for listener in tuple(self.listeners):
            try:
                listener(value)
            except Exception:
                logger.exception("a listener failed")
