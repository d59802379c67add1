import pytest

from harness.players.spec import BadSpec, PlayerKind, parse_spec

KINDS = {
    "greedy": PlayerKind(None),
    "search": PlayerKind(None, options={"depth": int, "w-food": float, "guide": str}),
    "solution": PlayerKind(None, argument="NAME"),
    "llm": PlayerKind(None, argument="MODEL", options={"temperature": float}),
    "cmd": PlayerKind(None, argument="COMMAND LINE", verbatim=True),
    "http": PlayerKind(None, argument="//HOST", verbatim=True),
}


@pytest.mark.parametrize(
    ("text", "kind", "argument", "options"),
    [
        ("greedy", "greedy", "", {}),
        (" search, depth=20,w_food = 0.5,", "search", "", {"depth": 20, "w-food": 0.5}),
        ("search,guide=ga/snes@5", "search", "", {"guide": "ga/snes@5"}),
        ("snes@120", "solution", "snes@120", {}),
        ("xgboost/claude", "solution", "xgboost/claude", {}),
        ("solution:greedy", "solution", "greedy", {}),
        ("llm:org/model:free,temperature=1", "llm", "org/model:free", {"temperature": 1.0}),
        ("cmd:./agent --a=1,b=2 'x: y'", "cmd", "./agent --a=1,b=2 'x: y'", {}),
        ("http://127.0.0.1:8123/a,b=c", "http", "//127.0.0.1:8123/a,b=c", {}),
    ],
)
def test_a_spec_is_read(text, kind, argument, options):
    spec = parse_spec(text, KINDS)
    assert (spec.text, spec.kind, spec.argument, spec.options) == (text.strip(), kind, argument, options)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "names no kind of player"),
        ("soluton:snes", "Did you mean solution?"),
        ("solution:", "write solution:NAME"),
        ("cmd", "write cmd:COMMAND LINE"),
        ("greedy:fast", "takes nothing after a colon"),
        ("greedy,random", "once for each player"),
        ("search,dept=3", "Did you mean depth?"),
        ("search,depth", "give depth=VALUE once"),
        ("search,depth=1,depth=2", "give depth=VALUE once"),
        ("search,depth=deep", "depth cannot be 'deep'"),
    ],
)
def test_a_bad_spec_is_explained(text, message):
    with pytest.raises(BadSpec) as raised:
        parse_spec(text, KINDS)
    assert message in str(raised.value)
