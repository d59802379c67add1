"""Tells prose from code where no fence does. A line in doubt is code, so that a real error is never hidden."""

import ast
import itertools
import keyword
import re
from collections.abc import Iterator, Sequence

from harness.solutions.paste.characters import LITERAL
from harness.solutions.paste.parsing import try_parse

# What a chat window shows around a block, and a copy takes along.
LABEL = re.compile(
    r"(?:(?:python3?|py|bash|shell|text|code|copy|copied!?|edit|run|download|wrap|collapse|solution|answer|output"
    r"|content_copy|expand_less|[\w/-]{1,80}\.py)[ :]*){1,5}",
    re.IGNORECASE,
)
_SHELL = re.compile(r"[$!%] ?\w|(?:pip3?|python3?|uv|conda|snakeoff) [\w-]")
_STATEMENT = re.compile(
    r"""(?i:(?:async )?def \w+ ?\(|class \w+ ?(?:\(|:?$)|import [\w.]+(?: as \w+)?$|from [\w.]+ import\b)"""
    r"""|import \w|@\w|#|[rRfFbB]{0,2}(?:\"\"\"|''')"""
)
_LIST_OR_TITLE = re.compile(r"[-*+>|=_`<~]|\d+[.)] |[^\0-~]|(?:[A-Z][a-z]+|I|A|OK)\b(?![(.\[]\w)[^=]*$")
_TOKEN = re.compile(rf"{LITERAL}|\\\n|[][(){{}}\n]", re.DOTALL)


def code_spans(lines: Sequence[str], span: range) -> Iterator[range]:
    """The stretches of `span` that are code."""
    start, margin, number = None, 0, span.start
    text = "\n".join(lines[span.start : span.stop])
    offsets = [0, *itertools.accumulate(len(lines[each]) + 1 for each in span)]
    while number < span.stop:
        line = lines[number].strip()
        indent = len(lines[number].expandtabs(4)) - len(lines[number].expandtabs(4).lstrip())
        follows_prose = start is None and number > span.start and bool(lines[number - 1].strip())
        if not line:
            number += 1
        elif (start is None or indent <= margin) and _is_prose(line, follows_prose):
            if start is not None:
                yield range(start, number)
            start, number = None, number + 1
        else:
            start, margin = (number, indent) if start is None else (start, min(margin, indent))
            number += _statement_length(text, offsets[number - span.start])
    if start is not None:
        yield range(start, span.stop)


def _statement_length(text: str, start: int) -> int:
    """In lines. A bracket that is never closed ends where the sentences begin."""
    depth = 0
    for token in _TOKEN.finditer(text, start):
        depth += (token[0] in "([{") - (token[0] in ")]}")
        if token[0] == "\n":
            following = text[token.end() : token.end() + 200].partition("\n")[0]
            if depth <= 0 or (following[:1].isalpha() and _is_sentence(following)):
                return text.count("\n", start, token.end())
    return text.count("\n", start) + 1


def _is_prose(line: str, follows_prose: bool) -> bool:
    if LABEL.fullmatch(line):
        return True
    if _STATEMENT.match(line):
        return False
    if tree := try_parse(line):
        return all(map(_does_nothing, tree.body))
    if keyword.iskeyword(re.split(r"\W", line)[0]) and line.partition("#")[0].rstrip().endswith(":"):
        return follows_prose and _is_sentence(line)
    if _SHELL.match(line) or _LIST_OR_TITLE.match(line) or _is_sentence(line) or re.fullmatch(r"[\w ,'!]+:", line):
        return True
    return follows_prose and not re.match(r"[\w., ]+(?:[=(\[]|: \w+.* =)", line)


def _does_nothing(statement: ast.stmt) -> bool:
    """`Explanation`, `- Elitism` and `Mutation: Gaussian` happen to be Python."""
    if isinstance(statement, ast.AnnAssign):
        return statement.value is None
    if not isinstance(statement, ast.Expr):
        return False
    words = ast.unparse(statement)
    return isinstance(statement.value, ast.UnaryOp) or ("(" not in words and words[:1].isupper())


def _is_sentence(line: str) -> bool:
    """Python never has two names in a row, and a slip makes one such pair."""
    unquoted = re.sub(r"""#.*|"[^"]*"?|(?<![a-zA-Z])[rfb]?'[^']*'?""", '""', line)
    pairs = re.findall(r"\b(?=([^\W\d]\w*) +([^\W\d]\w*))", unquoted)
    return sum(not any(map(keyword.iskeyword, pair)) for pair in pairs) >= 2
