"""`snakeoff author`."""

import contextlib
import time
from collections.abc import Sequence
from dataclasses import fields
from typing import TYPE_CHECKING, Any

import click

from harness.text.progress import ProgressBar, say
from harness.text.tables import duration, number, text_table
from harness.text.words import counted, shorten
from harness.tracks import Track
from snakeoff.api.arguments import as_bad_argument
from snakeoff.cli import options
from snakeoff.cli.command import SOME_RUN_FAILED, WRONG_USAGE, Command, echo, outliving_the_terminal
from snakeoff.cli.model_options import MODEL_HELP, authors, pop_authors

if TYPE_CHECKING:
    from harness.llm.samples import Sample


def _setting(flag: str, kind: Any, default: Any, metavar: str, text: str) -> options.Decorator:
    return options.setting(flag, type=kind, default=default, metavar=metavar, text=text)


@click.command(
    cls=Command,
    epilog=f"{MODEL_HELP}\n\nExample: snakeoff author --model llama3.2 --base-url http://localhost:11434/v1",
)
@authors
@_setting("--samples", click.IntRange(1, 10_000), 3, "N", "Solutions from each model, with those that are there.")
@_setting("--repairs", click.IntRange(min=0), 1, "N", "Times that a failure goes back to the model.")
@click.option("--xg", is_flag=True, help="For the XGBoost track.")
@options.protocol
@_setting("--temperature", click.FloatRange(0, 10), None, "T", "For sampling; by default the endpoint's own.")
@_setting("--max-tokens", options.COUNT, 32768, "N", "For one reply, with its reasoning.")
@options.seconds("--timeout", 1800, "For one reply, with its retries.")
@_setting("--concurrency", options.COUNT, 8, "N", "Requests at a time.")
@options.workers
@options.seconds("--stall-limit", 300, "For one call into a solution.")
@options.memory_limit
@outliving_the_terminal()
def author(
    xg: bool,
    workers: int | None,
    stall_limit: float,
    memory_limit: int,
    **order: Any,
) -> None:
    """Ask models for solutions, check each in isolation, and write them to llm_solutions/ or xgboost_solutions/.

    Any OpenAI-compatible endpoint will do. OPENAI_API_KEY and OPENAI_BASE_URL come from the environment or from
    .env, and that key goes only to the default endpoint. The same command again asks only for what is missing.
    """
    from harness.llm import authoring
    from harness.llm.errors import Rejected
    from harness.llm.model import BadModel
    from snakeoff.api.training import ProtocolOptions, StudyOptions

    with as_bad_argument(BadModel):
        models = pop_authors(order)
    protocol = {field.name: order.pop(field.name) for field in fields(ProtocolOptions)}
    checks = StudyOptions(workers=workers, stall_limit=stall_limit, memory_limit=memory_limit, **protocol)
    track = Track.XGBOOST if xg else Track.GA
    wanted = authoring.Order(
        track=track, protocols=checks.protocols(track), secret=checks.secret, limits=checks.limits, **order
    )
    try:
        with as_bad_argument(BadModel), contextlib.closing(ProgressBar(len(models) * wanted.samples, "samples")) as bar:
            samples = authoring.author(models, wanted, checks.open_pool, _AuthorWatcher(bar))
    except KeyboardInterrupt:
        say("Stopping. The replies so far are kept, and the same command goes on from them.")
        raise
    is_rejected = any(isinstance(sample.trouble, Rejected) for sample in samples)
    if not is_rejected or any(sample.is_written for sample in samples):
        echo(_describe(samples))
    all_work = all(sample.is_written and sample.provenance.works for sample in samples)
    raise SystemExit(WRONG_USAGE if is_rejected else 0 if all_work else SOME_RUN_FAILED)


class _AuthorWatcher:
    def __init__(self, bar: ProgressBar) -> None:
        self._bar, self._began = bar, time.monotonic()

    def note(self, text: str) -> None:
        say(shorten(text, 800))

    def waiting(self, ended: int, total: int, requests: int) -> None:
        detail = f"waiting for {requests} {'replies' if requests > 1 else 'reply'}"
        line = f"{ended}/{total} samples after {duration(time.monotonic() - self._began)}; {detail}"
        self._bar.update(ended, line, detail, total)


def _describe(samples: Sequence["Sample"]) -> str:
    headings = ("model", "file", "result", "tokens in", "tokens out", "cost")
    parts = [text_table(headings, list(map(_row, samples)), "<<<>>>")]
    broken = [sample for sample in samples if sample.is_written and not sample.provenance.works]
    parts += [f"{sample.path.name}: {shorten(sample.provenance.attempts[-1].error or '', 800)}" for sample in broken]
    if missing := sum(not sample.is_written for sample in samples):
        parts.append(f"{missing} not written, which does not count against a model. The same command asks again.")
    elif all(sample.was_there for sample in samples):
        parts.append("Every sample was already there. A larger --samples asks for more.")
    else:
        parts.append("To train them and rank the models: snakeoff run, with the same task, suite and budget")
    return "\n\n".join(parts)


def _row(sample: "Sample") -> list[str]:
    if not sample.is_written:
        return [sample.model.label, "-", "not written", "-", "-", "-"]
    provenance, totals = sample.provenance, sample.provenance.totals()
    result = "works" if provenance.works else "failed"
    if provenance.repairs:
        result += f" after {counted(provenance.repairs, 'repair')}"
    if provenance.attempts[-1].cut_off:
        result += ", cut off"
    tokens = (number(totals[name], 0) for name in ("input_tokens", "output_tokens"))
    return [sample.model.label, str(sample.path), result, *tokens, number(totals["cost"], 4)]
