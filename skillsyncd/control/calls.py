"""Requests about calls: making them, answering for them, reading of them and undoing them."""

from typing import Any

from msgspec import Struct

from skillsyncd.control.protocol import Event, Request
from skillsyncd.records.log import LogFilter, LoggedCall, LogPage
from skillsyncd.records.outcome import Outcome
from skillsyncd.records.questions import Answer, Question, Standing


class CallReply(Struct, frozen=True):
    id: int
    outcome: Outcome
    question: Question | None = None
    """With `ask`: put this to the user, send `AnswerQuestion`, then `ResumeCall`."""


class RunningCall(Struct, frozen=True, kw_only=True):
    id: int
    time: float
    client: str
    skill: str
    tool: str
    arguments: dict[str, Any]
    """Masked and cut, as in the log."""
    parent: int
    done: float | None
    total: float | None
    message: str | None


class CallTool(Request[CallReply], frozen=True):
    client: str
    name: str
    arguments: Any
    ask: bool = False
    replays: int = 0


class ResumeCall(Request[CallReply], frozen=True):
    client: str
    id: int
    ask: bool = False


class CancelCall(Request[None], frozen=True):
    id: int


class ListQuestions(Request[list[Question]], frozen=True):
    pass


class GetQuestion(Request[Question], frozen=True):
    """Refused, with what became of it, if it is no longer open."""

    id: int


class AnswerQuestion(Request[None], frozen=True):
    id: int
    nonce: str
    answer: Answer


class ListStanding(Request[list[Standing]], frozen=True):
    pass


class ForgetStanding(Request[None], frozen=True):
    answer: Standing


class QueryLog(Request[LogPage], frozen=True):
    filter: LogFilter = LogFilter()
    before: int = 0
    limit: int = 100


class GetCall(Request[LoggedCall], frozen=True):
    id: int


class PurgeLog(Request[int], frozen=True):
    pass


class DescribeUndo(Request[str], frozen=True):
    id: int


class Undo(Request[Outcome], frozen=True):
    id: int
    via: str


class QuestionsChanged(Event, frozen=True):
    pending: list[Question]


class CallsLogged(Event, frozen=True):
    """Rows as they reach the disk, oldest first. A row replaces an earlier one of the same id."""

    calls: list[LoggedCall]
    skipped: int
    """How many more there were: a burst is not sent whole. `QueryLog` has them all."""


class CallProgress(Event, frozen=True):
    """Goes to the connection that made the call, whether or not it has subscribed."""

    done: float
    total: float | None
    message: str | None
