"""Calling a tool from the TUI. A write asks first, as it does from any client."""

from collections.abc import Iterable

from msgspec.structs import replace
from textual.dom import DOMNode
from textual.widget import Widget

from skillsyncd.control.calls import AnswerQuestion, CallReply, CallTool, ResumeCall
from skillsyncd.records.questions import Answer, Question
from tui.dialogs.dialog import Dialog
from tui.link import Link
from tui.widgets.question_card import QuestionCard

CLIENT = "tui"


class Asking(Dialog[bool]):
    """Closes once the question has been answered, here or anywhere."""

    def __init__(self, link: Link, question: Question) -> None:
        super().__init__("Your answer is needed")
        self._link = link
        self._question = question

    def parts(self) -> Iterable[Widget]:
        yield QuestionCard(self._link)

    def on_mount(self) -> None:
        self.query_one(QuestionCard).put(self._question)
        self._link.changed.subscribe(self, lambda _: self.on_screen_resume())

    def on_screen_resume(self) -> None:
        if not is_open(self._link, self._question):
            self.finish(True)


def is_open(link: Link, question: Question) -> bool:
    return any(each.nonce == question.nonce for each in link.questions)


async def call_and_ask(node: DOMNode, link: Link, call: CallTool) -> CallReply:
    reply = await link.ask(replace(call, ask=True))
    while question := reply.question:
        await node.app.push_screen_wait(Asking(link, question))
        if is_open(link, question):
            await link.ask(AnswerQuestion(question.id, question.nonce, Answer(False, "tui")))
        reply = await link.ask(ResumeCall(CLIENT, reply.id, ask=True))
    return reply
