"""Works out, from an endpoint's refusal, a limit on the reply's tokens that it will take.

Wordings differ and change, so the numbers in a message decide where they can, and otherwise the limit is halved.
"""

import re
from enum import Enum, auto

from harness.llm.response import LIMIT_NAME, Problem

LIMIT_NAMES = ("max_tokens", "max_completion_tokens")
RESPONSES_LIMIT = "max_output_tokens"
LEAST_LIMIT = 256  # a lower one leaves no room for an answer

_CHARACTERS_A_TOKEN = 3  # on the low side, so that a prompt's estimate is on the high side
_NUMBER = r"(?<![\w.-])(\d{1,3}(?:,\d{3})+|\d{1,12})(?![\w-]|\.\d)"
_CONTEXT = r"context.(?:length|size|window|limit)|max_model_len"
_USE_OTHER_NAME = r"(?:use|requires?|with)\W+max_completion_tokens"


class Excess(Enum):
    """What a request was too large for."""

    CAP = auto()  # the most that the model writes, whatever the prompt
    CONTEXT = auto()  # which holds the prompt and the reply
    ALLOWANCE = auto()  # the account's tokens a minute, against which some providers count the limit


def excess_in(problem: Problem) -> Excess | None:
    """None if the problem is not about the request's size."""
    if problem.status == 429 or problem.mentions(r"rate.limit.exceeded|per min\w*|TPM"):
        is_too_large = problem.status == 413 or problem.mentions("too large")
        return Excess.ALLOWANCE if is_too_large or _over_allowance(problem) else None
    if problem.status not in (200, 400, 413, 422) or problem.mentions(_USE_OTHER_NAME):
        return None
    if _context_size(problem):
        return Excess.CONTEXT
    names_limit = problem.mentions(LIMIT_NAME)
    if names_limit and _numbers(problem):
        return Excess.CAP
    if problem.status == 413 or problem.mentions(rf"(?:{_CONTEXT})\w*|prompt is too long|too many tokens"):
        return Excess.CONTEXT
    return Excess.CAP if names_limit and not refuses_name(problem) else None


def refuses_name(problem: Problem) -> bool:
    """Whether the endpoint does not know the limit by the name that it was sent under."""
    unknown = r"un(?:supported|known|expected|recogni[sz]ed)\w*|not (?:supported|permitted|allowed)|instead|deprecated"
    return problem.mentions(LIMIT_NAME) and problem.mentions(f"{unknown}|{_USE_OTHER_NAME}")


def lower_limit(problem: Problem, excess: Excess, sent: int, prompt_characters: int) -> int:
    """Always below `sent`. It is below `LEAST_LIMIT` if no limit will do."""
    limit = sent
    if excess is Excess.CAP:
        cap = max((number for number in _numbers(problem) if number < sent), default=sent)
        limit = cap - 1 if cap < sent and problem.mentions("exclusive") else cap
    elif excess is Excess.ALLOWANCE:
        limit = sent - _over_allowance(problem)
    elif context := _context_size(problem):
        size = max(_numbers(problem) - {context, sent}, default=0)  # of the prompt, or of the whole request
        # vLLM stops counting at the first token too many, and then says "at least".
        if size + sent > context and not problem.mentions("at least|characters"):
            limit = context - (size - sent if size > max(context, sent) else size)
        elif (room := context - prompt_characters // _CHARACTERS_A_TOKEN) >= LEAST_LIMIT:
            limit = room
    return limit if limit < sent else sent // 2


def _numbers(problem: Problem) -> set[int]:
    """Those that could be counts of tokens. A gateway may quote a status among them."""
    found = {int(number.replace(",", "")) for number in re.findall(_NUMBER, problem.message)}
    return {number for number in found if number >= LEAST_LIMIT and number != problem.status}


def _number_after(words: str, problem: Problem) -> int:
    """0 if there is none."""
    found = re.search(rf"(?:{words}){_NUMBER}", problem.message, re.IGNORECASE)
    return int(found[1].replace(",", "")) if found else 0


def _context_size(problem: Problem) -> int:
    """From "PROMPT + LIMIT > SIZE", or else from "context length is SIZE"."""
    in_sum = _number_after(r"\+[^.]*?(?:>|<=) ?", problem)
    return in_sum or _number_after(rf"(?:{_CONTEXT})[^\d.]{{0,20}}", problem)


def _over_allowance(problem: Problem) -> int:
    """By how many tokens the request alone is too large, from "Limit 8000, Requested 32979"."""
    allowed, requested = (_number_after(rf"\b{word}\D{{0,6}}", problem) for word in ("limit", "requested"))
    return max(0, requested - allowed) if allowed and problem.mentions("tokens?|TPM") else 0
