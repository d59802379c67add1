"""From the flags of `author` to samples, and from those to the terminal."""

import contextlib
import time
from collections.abc import Sequence

import click
from tqdm import tqdm

from harness.llm.authoring import Order, author
from harness.llm.chat import Rejected
from harness.llm.model import BadModel, parse_model
from harness.llm.samples import Sample
from harness.text.tables import duration, number, text_table
from harness.text.words import shorten
from snakeoff.cli.command import SOME_RUN_FAILED, WrongUsage
from snakeoff.cli.progress import say
from snakeoff.cli.studies import StudyFlags

_SECONDS_BETWEEN_LINES = 30


def ask_models(specs: Sequence[str], base_url: str | None, order: Order, checks: StudyFlags) -> int:
    """Returns the exit status."""
    try:
        models = [parse_model(spec, base_url) for spec in specs]
        with contextlib.closing(_Progress()) as progress:
            samples = author(models, order, checks.open_pool, progress)
    except BadModel as error:
        raise WrongUsage(str(error)) from None
    except KeyboardInterrupt:
        click.echo("Stopping. The replies so far are kept, and the same command goes on from them.", err=True)
        raise
    if any(isinstance(sample.trouble, Rejected) for sample in samples):
        if any(sample.is_written for sample in samples):
            click.echo(_describe(samples))
        return WrongUsage.exit_code
    click.echo(_describe(samples))
    return 0 if all(sample.is_written and sample.provenance.works for sample in samples) else SOME_RUN_FAILED


class _Progress:
    """A bar on a terminal, and a line now and then anywhere else."""

    def __init__(self) -> None:
        self._bar = tqdm(disable=None, leave=False, dynamic_ncols=True, bar_format="{bar:20} {desc}")
        self._began = self._next_line = time.monotonic()

    def note(self, text: str) -> None:
        say(shorten(text, 800))

    def waiting(self, ended: int, total: int, requests: int) -> None:
        waited = duration(time.monotonic() - self._began)
        text = (
            f"{ended}/{total} samples after {waited}; waiting for {requests} {'replies' if requests > 1 else 'reply'}"
        )
        if not self._bar.disable:
            self._bar.n, self._bar.total = ended, total
            self._bar.set_description_str(text)
        elif time.monotonic() >= self._next_line:
            self._next_line = time.monotonic() + _SECONDS_BETWEEN_LINES
            self.note(text)

    def close(self) -> None:
        self._bar.close()


def _describe(samples: Sequence[Sample]) -> str:
    headings = ("model", "file", "result", "tokens in", "tokens out", "cost")
    parts = [text_table(headings, list(map(_row, samples)), "<<<>>>")]
    broken = [sample for sample in samples if sample.is_written and not sample.provenance.works]
    parts += [f"{sample.path.name}: {shorten(sample.provenance.attempts[-1].error or '', 800)}" for sample in broken]
    if missing := sum(not sample.is_written for sample in samples):
        parts.append(f"{missing} not written, which does not count against a model. The same command asks again.")
    elif all(sample.was_there for sample in samples):
        parts.append("Every sample was already there. A larger --samples asks for more.")
    else:
        parts.append("To train them and rank the models: snakeoff run")
    return "\n\n".join(parts)


def _row(sample: Sample) -> list[str]:
    if not sample.is_written:
        return [sample.model.label, "-", "not written", "-", "-", "-"]
    provenance, totals = sample.provenance, sample.provenance.totals()
    result = "works" if provenance.works else "failed"
    if provenance.repairs:
        result += f" after {provenance.repairs} repair{'s' * (provenance.repairs > 1)}"
    if provenance.attempts[-1].cut_off:
        result += ", cut off"
    tokens = (number(totals[name], 0) for name in ("input_tokens", "output_tokens"))
    return [sample.model.label, str(sample.path), result, *tokens, number(totals["cost"], 4)]
