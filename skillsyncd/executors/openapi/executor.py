"""A web API's executor. Its document is read, and its requests are made, in the skill's sandboxed worker."""

from skillsyncd.executors.workers.executor import WorkerExecutor
from skillsyncd.executors.workers.launcher import Launch


class WebApiExecutor(WorkerExecutor):
    def _launch(self) -> Launch:
        return Launch(runtime="skillsyncd.executors.openapi.runtime", options=self._deployment.manifest.options)
