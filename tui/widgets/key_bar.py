"""The keys that do something now, as many as fit."""

from collections.abc import Sequence

from tui.widgets.bar import Bar, Label


class KeyBar(Bar):
    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, lambda _: self.refresh())

    def labels(self) -> tuple[Sequence[Label], Sequence[Label]]:
        own: dict[str, Label] = {}
        general: dict[str, Label] = {}
        for node, binding, enabled, _ in self.screen.active_bindings.values():
            if binding.show and enabled:
                key = self.app.get_key_display(binding)
                label: Label = (((f" {key}", "accent"), (f" {binding.description} ", "muted")), binding.key)
                (general if node is self.app else own).setdefault(binding.action, label)
        return list(own.values()), list(general.values())[: 1 if self.size.width < 110 else None]

    async def activate(self, action: str) -> None:
        self.app.simulate_key(action)
