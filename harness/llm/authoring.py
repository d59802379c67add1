"""Asks models for solutions, checks each reply in isolation, and asks for repairs."""

import contextlib
import functools
import hashlib
import itertools
import queue
import tempfile
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol as Interface

from filelock import FileLock, Timeout

from harness.llm import answers
from harness.llm.chat import Chat
from harness.llm.errors import CostCapReached, EndpointError, Rejected, TooLong
from harness.llm.model import BadModel, Model
from harness.llm.prompt import write_prompt
from harness.llm.response import Reply, without_key
from harness.llm.samples import Sample, plan_samples
from harness.llm.spending import Account, open_account
from harness.referee.job import now
from harness.scheduling.checking import check_solutions
from harness.scheduling.pool import Pool
from harness.solutions.provenance import Attempt
from harness.solutions.source import read_source
from harness.store.protocol import Protocol
from harness.store.record import Record
from harness.text.words import shorten
from harness.tracks import Track
from harness.wire.limits import Limits

_TICK_SECONDS = 1


@dataclass(frozen=True, kw_only=True)
class Order:
    """What each model is asked for."""

    track: Track
    protocols: Sequence[Protocol]  # one, or one for each task of a suite
    samples: int
    repairs: int
    temperature: float | None
    max_tokens: int | None
    timeout: float  # seconds a reply
    concurrency: int  # requests at a time
    limits: Limits  # of the check
    secret: str | None = None  # likewise


class Watcher(Interface):
    def note(self, text: str) -> None:
        """May be called from any thread."""
        ...

    def waiting(self, ended: int, total: int, requests: int) -> None: ...


class CheckFailed(Exception):
    """The machine failed while it checked a reply."""


def author(models: Sequence[Model], order: Order, open_pool: Callable[[], Pool], watcher: Watcher) -> list[Sample]:
    """Writes to the current folder. Returns every sample that was ordered, written or not."""
    folder = Path(order.track.spec.folder)
    by_label = {model.label: model for model in models}
    if clash := next((model for model in models if model != by_label[model.label]), None):
        raise BadModel(f"{clash.label} is named twice, with other options. Give one a name of its own: ,label=NAME")
    with contextlib.ExitStack() as stack:
        for model in by_label.values():
            stack.enter_context(_claim(model, folder))
        samples = [
            each
            for model in by_label.values()
            for each in plan_samples(model, folder, order.protocols[0], order.samples)
        ]
        missing = [sample for sample in samples if not sample.is_written]
        accounts = {label: _account(model, folder, samples) for label, model in by_label.items()}
        stack.enter_context(contextlib.closing(_Authoring(missing, order, open_pool, watcher, accounts))).run()
    return samples


def _account(model: Model, folder: Path, samples: Sequence[Sample]) -> Account | None:
    own = [sample.provenance for sample in samples if sample.model == model]
    return open_account(model, folder, (attempt for each in own for attempt in each.attempts), own[0].question)


@contextlib.contextmanager
def _claim(model: Model, folder: Path) -> Iterator[None]:
    # Not in the folder itself: even an empty one would hide the shipped solutions.
    name = hashlib.sha256(bytes(folder.resolve() / model.file_name)).hexdigest()[:16]
    try:
        claim = FileLock(Path(tempfile.gettempdir(), f"snakeoff-author-{name}.lock")).acquire(blocking=False)
    except Timeout:
        raise BadModel(f"Another command is asking {model.label} for samples in {folder}.") from None
    with claim:
        yield


class _Authoring:
    """Requests wait in the background, and this thread checks the replies that have come."""

    def __init__(
        self,
        samples: list[Sample],
        order: Order,
        open_pool: Callable[[], Pool],
        watcher: Watcher,
        accounts: dict[str, Account | None],
    ) -> None:
        self._samples, self._order, self._open_pool, self._watcher = samples, order, open_pool, watcher
        self._prompt = write_prompt(order.track, *order.protocols)
        self._accounts = accounts
        self._chats: dict[str, Chat] = {}
        self._rejected: set[str] = set()
        self._to_ask: deque[Sample] = deque()
        self._requests: dict[Path, tuple[Sample, Future[Reply]]] = {}
        self._answered: queue.SimpleQueue[Sample] = queue.SimpleQueue()

    def run(self) -> None:
        self._advance(self._samples)
        while self._to_ask or self._requests:
            while self._to_ask and len(self._requests) < self._order.concurrency:
                self._ask(self._to_ask.popleft())
            ended = sum(sample.is_written or bool(sample.trouble) for sample in self._samples)
            self._watcher.waiting(ended, len(self._samples), len(self._requests))
            with contextlib.suppress(queue.Empty):
                answered = [self._answered.get(timeout=_TICK_SECONDS)]
                answered += [self._answered.get() for _ in range(self._answered.qsize())]
                for sample in answered:
                    del self._requests[sample.path]
                self._advance(answered)

    def close(self) -> None:
        for _, request in self._requests.values():
            request.cancel()
        for chat in self._chats.values():
            chat.close()

    def _ask(self, sample: Sample) -> None:
        model, attempts = sample.model, sample.provenance.attempts
        if model.label not in self._chats:
            note = functools.partial(self._note, model.label)
            self._chats[model.label] = Chat(
                model, self._order.temperature, self._order.max_tokens, note, account=self._accounts[model.label]
            )
        messages = answers.repair_messages(attempts) if attempts else [{"role": "user", "content": self._prompt}]
        least_input = (attempts[0].input_tokens or 0) if attempts else 0  # a repair repeats the prompt
        request = self._chats[model.label].ask(messages, self._order.timeout, least_input=least_input)
        self._requests[sample.path] = sample, request
        request.add_done_callback(functools.partial(self._keep, sample, messages[-1]["content"]))

    def _keep(self, sample: Sample, asked: str, request: "Future[Reply]") -> None:
        """Runs in the chat's thread, so that a reply is on disk even while a check holds up this one."""
        try:
            sample.provenance.attempts.append(_attempt(asked, request.result()))
            sample.save_draft()
        except Exception as error:
            sample.trouble = error
        self._answered.put(sample)

    def _advance(self, samples: Sequence[Sample]) -> None:
        for sample in samples:
            if sample.trouble:
                self._handle_trouble(sample)
        going = [sample for sample in samples if not sample.trouble and not sample.is_written]
        self._check([each for each in going if each.provenance.attempts and each.provenance.attempts[-1].works is None])
        for sample in going:
            provenance = sample.provenance
            if sample.trouble:
                self._handle_trouble(sample)
            elif not provenance.attempts:
                self._to_ask.append(sample)
            elif provenance.works or provenance.repairs >= self._order.repairs:
                self._write(sample)
            else:
                self._note(sample.path.stem, f"asking for a repair: {provenance.attempts[-1].error}")
                self._to_ask.appendleft(sample)

    def _handle_trouble(self, sample: Sample) -> None:
        trouble = sample.trouble
        if isinstance(trouble, TooLong) and sample.provenance.attempts:
            # The model's own reply has filled its context, so the sample stands as it is.
            self._note(sample.path.stem, f"there is no room for a repair: {trouble}")
            sample.trouble = None
            self._write(sample)
        elif isinstance(trouble, Rejected | CostCapReached):
            if sample.model.label not in self._rejected:
                self._rejected.add(sample.model.label)
                self._note(sample.model.label, f"stopped: {trouble}")
        elif isinstance(trouble, EndpointError | CheckFailed):
            self._note(sample.path.stem, f"not written: {trouble}")
        elif trouble:
            raise trouble

    def _check(self, samples: Sequence[Sample]) -> None:
        if not samples:
            return
        with tempfile.TemporaryDirectory(prefix="snakeoff-author-") as temporary:
            paths = [Path(temporary, self._order.track.spec.folder, sample.path.name) for sample in samples]
            paths[0].parent.mkdir()
            for sample, path in zip(samples, paths, strict=True):
                path.write_bytes(answers.file_for(sample.provenance.attempts[-1]))
            sources = list(map(read_source, paths))
        protocols = self._order.protocols
        checks = iter(
            check_solutions(sources, lambda _: protocols, self._order.limits, self._open_pool(), self._order.secret)
        )
        for sample in samples:
            records = [check.record for check in itertools.islice(checks, len(protocols))]
            # Its own fault on any task settles it.
            self._judge(sample, max(records, key=lambda each: each.error.kind.is_solutions_fault if each.error else -1))

    def _judge(self, sample: Sample, record: Record) -> None:
        track, attempt = self._order.track, sample.provenance.attempts[-1]
        if record.error and not record.error.kind.is_solutions_fault:
            sample.trouble = CheckFailed(f"its check did not end: {record.error.message}")
            return
        message = record.error and record.error.message
        if record.track not in (None, track):
            message = f"it has no function {track.spec.factory}"
        attempt.works = not message
        attempt.error = without_key(answers.describe_failure(attempt, message), sample.model) if message else None
        sample.save_draft()

    def _write(self, sample: Sample) -> None:
        last = sample.provenance.attempts[-1]
        sample.write(answers.file_for(last))
        self._note(sample.path.stem, "works" if last.works else "is broken, and is kept as a failed sample")

    def _note(self, who: str, text: str) -> None:
        self._watcher.note(f"{who}: {text}")


def _attempt(asked: str, reply: Reply) -> Attempt:
    no_code = answers.why_no_code(reply)
    return Attempt(
        date=now(),
        sampling=reply.sampling,
        request=asked,
        content=reply.content,
        response=reply.response,
        cut_off=reply.cut_off,
        input_tokens=reply.input_tokens,
        output_tokens=reply.output_tokens,
        cost=reply.cost,
        works=False if no_code else None,
        error=no_code and shorten(no_code, 400),
    )
