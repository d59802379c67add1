import pytest

from harness.text.decoding import to_text

WORDS = [
    "plain",
    "Zoë Müller",
    "Привет",
    "训练算法",
    "🐍 ✅",
    "\x1b[32mgreen\x1b[0m",
    "a\u2028b\u2028c",
    "+AGE- ~{<:~}",
]


def document(words):
    return f'{{"name": "{words}", "command": "python agent.py --depth 3"}}\n'


@pytest.mark.parametrize("words", WORDS)
def test_unicode_is_read_exactly(words):
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"):
        assert to_text(document(words).encode(encoding)) == document(words)


@pytest.mark.parametrize("words", WORDS)
def test_a_stray_byte_is_one_character_and_changes_no_other(words):
    for stray in range(128, 256):
        text = to_text(b"#" + bytes([stray]) + document(words).encode())
        assert text[2:] == document(words)


def test_windows_1252_and_line_ends():
    assert to_text("Zoë says “hi”\r\nand\rbye".encode("cp1252")) == "Zoë says “hi”\nand\nbye"
    assert to_text(b"") == ""
