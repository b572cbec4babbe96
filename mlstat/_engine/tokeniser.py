"""The tokeniser: texts as a CSR matrix of word counts (a bag of words).

A word is a run of letters and digits, with their combining marks. Case, styles of letter, invisible
characters and the encoding of accents are ignored. Scripts that put no spaces between words are
read as overlapping pairs of characters, which needs no dictionary.

One pass over the bytes cuts the texts into chunks at ASCII spaces and punctuation, and numbers the
distinct chunks in the hash table. Case, accents and other scripts are left to Python, once for each
distinct chunk. A chunk may turn out to hold several words, or none.
"""

import functools
import itertools
import re
import unicodedata
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from mlstat import _costs
from mlstat._checks import Floats, Integers
from mlstat._engine.compiler import exact
from mlstat._engine.hash_table import EMPTY, Keys, Slots, home, mix, probe
from mlstat._engine.threads import in_parallel

Bytes = NDArray[np.uint8]
Indices = NDArray[np.uint32]

END_OF_TEXT = 0xFF  # a byte that UTF-8 never uses
NEWLINE = ord("\n")
_IN_CHUNK = np.array(
    [bytes([b]).isalnum() or 0x80 <= b < END_OF_TEXT for b in range(256)], np.uint64
)
_EDGES = np.uint64(2 * _costs.EDGES_AT_A_TIME)


# Unicode's names and categories sort the characters, so there is no table of ranges to keep up.
_UNSPACED = re.compile(
    r"(CJK|IDEOGRAPHIC|HIRAGANA|KATAKANA|BOPOMOFO|YI|THAI|LAO|KHMER|MYANMAR|TAI|NEW TAI|JAVANESE"
    r"|BALINESE)\b"
)
_INVISIBLE = re.compile(r"VARIATION SELECTOR|GRAPHEME JOINER|HANGUL .*FILLER|KHMER VOWEL INHERENT")
_DECORATION = re.compile(r"COMBINING .*(OVERLAY|OVERLINE|LOW LINE)$|ARABIC TATWEEL$")
_STYLED_LETTER = re.compile(  # those that compatibility decomposition leaves, or brackets
    r"(?:LATIN LETTER SMALL CAPITAL|(?:NEGATIVE \w+|PARENTHESIZED) LATIN \w+ LETTER) ([A-Z])$"
)
# In the string of a text's roles: a letter of a spaced or an unspaced script, or a mark.
_RUN = re.compile("s[sm]*|u[um]*")


class _Translation(dict[int, str]):
    """A table for `str.translate` that is filled in as characters are met."""

    def __init__(self, rule: Callable[[str], str]) -> None:
        self.rule = rule

    def __missing__(self, code: int) -> str:
        self[code] = self.rule(chr(code))
        return self[code]


_decomposed = functools.partial(unicodedata.normalize, "NFKD")


def _plain(character: str) -> str:
    name, category = unicodedata.name(character, ""), unicodedata.category(character)
    if category in ("Cf", "Me") or _INVISIBLE.search(name) or _DECORATION.match(name):
        return ""
    plain = styled[1] if (styled := _STYLED_LETTER.match(name)) else _decomposed(character)
    if category[0] not in "LNM" and not (category == "So" and len(plain) == 1):
        return " "  # a symbol may be one letter in a frame, but ™ is no part of a word
    return character if "FRACTION" in name else _decomposed(plain.casefold())


def _role(character: str) -> str:
    kind = unicodedata.category(character)[0]
    if kind == "L" and _UNSPACED.match(unicodedata.name(character, "")):
        return "u"
    return {"L": "s", "N": "s", "M": "m"}.get(kind, " ")


_PLAIN, _ROLES = _Translation(_plain), _Translation(_role)


def split_words(text: str) -> list[str]:
    """The words of a text, in their standard form."""
    text = unicodedata.normalize("NFC", unicodedata.normalize("NFD", text).translate(_PLAIN))
    roles, words = text.translate(_ROLES), []
    for run in _RUN.finditer(roles):
        start, end = run.span()
        cuts = [*(i for i in range(start, end) if roles[i] == "u"), end]
        words += [text[a:b] for a, b in zip(cuts, cuts[2:], strict=False)] or [text[start:end]]
    return words


def count_words(
    texts: list[str], split: Callable[[str], list[str]], known: dict[str, int] | None = None
) -> tuple[list[Any], list[str]]:
    """CSR matrices of counts for consecutive runs of the texts, and their distinct words.

    The columns follow those words, unless `known` gives some a column: the rest are then ignored.
    `split` is asked only about what is not plain ASCII.
    """
    characters = sum(map(len, texts))
    count = 2 * (characters // (2 * _costs.TEXT_PART) + 1)
    size = -(-len(texts) // count) if characters > _costs.THREADED_TEXT else len(texts)

    def read(i: int) -> tuple[Indices, Integers, list[bytes]]:
        run = texts[i * size : (i + 1) * size]
        numbers, starts, lines = _chunks([text.encode("utf-8", "replace") for text in run])
        spellings = lines.lower().split()  # bytes.lower touches only ASCII
        codes = np.frombuffer(lines, np.uint8)
        others = np.flatnonzero(codes == NEWLINE).searchsorted(np.flatnonzero(codes >= 0x80))
        for j in set(others.tolist()):
            spellings[j] = " ".join(split(spellings[j].decode())).encode()
        return numbers, starts, spellings

    parts = in_parallel(read, -(-len(texts) // size))
    # The spellings, read as texts in their turn, give the words of each chunk in every part.
    words, word_starts, lines = _chunks(list(itertools.chain(*(part[2] for part in parts))))
    found = lines.decode().split("\n")[:-1]
    if known is not None:
        columns = np.fromiter(map(known.get, found, itertools.repeat(-1)), np.int32, len(found))
        words[columns[words] < 0] = len(found)
    offsets = np.cumsum([0, *(len(part[2]) for part in parts)])

    def matrix(i: int) -> Any:
        chunks, starts, _ = parts[i]
        ends = word_starts[offsets[i] : offsets[i + 1] + 1].astype(np.uint32)
        data, indices, indptr = _count(chunks, starts, ends, words, len(found))
        shape = len(starts) - 1, len(found if known is None else known)
        places = indices.view(np.int32) if known is None else columns.take(indices)
        return sparse.csr_array((data, places, indptr.astype(np.int32)), shape)

    return in_parallel(matrix, len(parts)), found


def _chunks(texts: list[bytes]) -> tuple[Indices, Integers, bytes]:
    """Every chunk's number; where each text starts among them; the distinct chunks, a line each."""
    # Each text is ended, and eight more bytes let the loop read past the last.
    data = np.frombuffer(bytes([END_OF_TEXT]).join([*texts, bytes(8)]), np.uint8)
    numbers, starts = np.empty(len(data) // 2, np.uint32), np.zeros(len(texts) + 1, np.intp)
    lines, size = np.empty_like(data), 2 << (len(data) // _costs.BYTES_PER_SLOT).bit_length()
    while True:
        slots, keys = np.full(size, EMPTY, np.int32), np.empty(size // 2 + 1, np.uint64)
        if (used := _number(data, slots, keys, numbers, starts, lines)) >= 0:
            return numbers[: starts[-1]], starts, lines[:used].tobytes()
        size *= 8


@exact
def _eight_bytes(data: Bytes, at: np.uint64) -> np.uint64:
    word = np.uint64(0)
    for i in range(8):  # this compiles to one load
        word |= np.uint64(data[at + np.uint64(i)]) << np.uint64(8 * i)
    return word


@exact
def _key(data: Bytes, first: np.uint64, end: np.uint64) -> np.uint64:
    """A chunk of up to eight bytes is its own key. A longer one gets a hash, with low byte 0."""
    key, eight = np.uint64(0), np.uint64(8)
    if end - first <= eight:
        return _eight_bytes(data, first) & (~key >> eight * (eight - (end - first)))
    for piece in range(first, end, eight):
        key = mix(key ^ _eight_bytes(data, min(np.uint64(piece), end - eight)))
    return mix(key) << eight


@exact
def _is_line(data: Bytes, first: np.uint64, end: np.uint64, lines: Bytes, at: np.uint64) -> bool:
    """Whether the line that starts at `at` is data[first:end]."""
    for i in range(end - first):
        if lines[at + i] != data[first + i]:
            return False
    return lines[at + end - first] == NEWLINE


@exact
def _number(
    data: Bytes, slots: Slots, keys: Keys, numbers: Indices, starts: Integers, lines: Bytes
) -> int:
    """Fill in the results of `_chunks`. Return the length of `lines`, or -1 if `slots` fills up."""
    zero, one = np.uint64(0), np.uint64(1)
    line_starts, edges = np.zeros(len(keys) + 1, np.uint64), np.empty(_EDGES + one, np.uint64)
    found, distinct, at, text = zero, zero, zero, 1
    while text < len(starts):
        # Finding many edges first avoids a mispredicted branch at the end of each chunk.
        count, inside = zero, zero
        while data[at] != END_OF_TEXT and count < _EDGES:
            was_inside, inside, edges[count] = inside, _IN_CHUNK[data[at]], at
            count += inside ^ was_inside
            at += one
        edges[count] = at
        for edge in range(zero, count, np.uint64(2)):
            first, end = edges[edge], edges[edge + one]
            key = _key(data, first, end)
            slot = probe(slots, keys, key, home(slots, key))
            while end - first > np.uint64(8) and slots[slot] != EMPTY:
                if _is_line(data, first, end, lines, line_starts[slots[slot]]):
                    break
                slot = probe(slots, keys, key, slot + one)
            if slots[slot] == EMPTY:
                if 2 * distinct >= len(slots):
                    return -1
                line, length = line_starts[distinct], end - first
                for i in range(length):
                    lines[line + i] = data[first + i]
                lines[line + length], line_starts[distinct + one] = NEWLINE, line + length + one
                slots[slot], keys[distinct] = distinct, key
                distinct += one
            numbers[found] = slots[slot]
            found += one
        if data[at] == END_OF_TEXT:
            starts[text], text, at = found, text + 1, at + one
    return np.int64(line_starts[distinct])  # type: ignore[return-value]


@exact
def _count(
    numbers: Indices, starts: Integers, word_starts: Indices, words: Indices, vocabulary: int
) -> tuple[Floats, Indices, Integers]:
    """The three arrays of the texts' CSR matrix of counts.

    Chunk c holds words[word_starts[c] : word_starts[c + 1]]. The word numbered `vocabulary` is
    left out.
    """
    room, used, one = 0, np.uint64(0), np.uint64(1)
    for chunk in numbers:
        room += word_starts[chunk + one] - word_starts[chunk]
    counts, columns = np.empty(room), np.empty(room, np.uint32)
    row_starts, tally = np.zeros(len(starts), np.intp), np.zeros(vocabulary + 1, np.uint32)
    for text in range(len(starts) - 1):
        first, tally[vocabulary] = used, 1
        for chunk in numbers[starts[text] : starts[text + 1]]:
            j = word_starts[chunk]
            while j < word_starts[chunk + one]:
                columns[used] = word = words[j]
                used += np.uint64(tally[word] == 0)
                tally[word] += 1
                j += one
        for i in range(first, used):
            counts[i], tally[columns[i]] = tally[columns[i]], 0
        row_starts[text + 1] = used
    return counts[:used], columns[:used], row_starts
