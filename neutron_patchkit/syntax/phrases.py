"""The three-way merge of one statement: by tokens, by the items in its brackets, and by a string's words."""

import re
from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from .matching import best_pairs, likeness
from .tokens import Token, is_string, tokens_of, word_of

_WORD_OF_TEXT = re.compile(r"(\s*)([^\s'\"]+|\S|\Z)")
_LONGEST = 20_000
"""Tokens in a statement, past which its merge is left to a person."""

Phrase = tuple[Token, ...]
"""A token, a bracket with all that it holds, or one item in a bracket."""


class Clash(Exception):
    """Both sides changed the same thing, or the base lacks what the patch changes."""


class _Sides(NamedTuple):
    old: Phrase
    new: Phrase
    base: Phrase


def merge_text(old: str, new: str, base: str) -> str:
    """Return the statement `base` with the edits that lead from `old` to `new`. Raises Clash."""
    sides = _Sides(*(tuple(tokens_of(text)) for text in (old, new, base)))
    if max(map(len, sides)) > _LONGEST:
        raise Clash
    return _text(_merge_run(sides))


def _text(phrase: Phrase) -> str:
    return "".join(space + text for space, text in phrase)


def _likeness(one: Phrase, other: Phrase) -> float:
    return likeness(" ".join(_words(one)), " ".join(_words(other)))


def _words(phrase: Phrase) -> tuple[str, ...]:
    return tuple(word_of(token.text) for token in phrase)


def _settled(sides: _Sides) -> Phrase | None:
    """Return the merge if only one side changed anything."""
    old, new, base = map(_words, sides)
    return sides.base if new in (old, base) else sides.new if old == base else None


def units_of(phrase: Phrase) -> list[Phrase]:
    """Cut a phrase into single tokens and whole brackets."""
    units, start, depth = [], 0, 0
    for index, (_, text) in enumerate(phrase):
        depth += (text in ("(", "[", "{")) - (text in (")", "]", "}"))
        if depth <= 0:
            units.append(phrase[start : index + 1])
            start = index + 1
    return units


def _merge_run(sides: _Sides) -> Phrase:
    merged = _settled(sides)
    if merged is None:
        merged = sum(_merge_sequence([units_of(side) for side in sides], unit_score, _merge_unit), ())
    return merged


def unit_score(one: Phrase, other: Phrase) -> float:
    if len(one) > 1:
        return (one[0].text == other[0].text) * (1 + _likeness(one, other))
    return is_string(one[0].text) and is_string(other[0].text)


def _merge_unit(sides: _Sides) -> Phrase:
    if (merged := _settled(sides)) is not None:
        return merged
    if len(sides.base) > 1:
        return _merge_bracket(sides)
    words = [[(token,) for token in tokens_of(side[0].text, _WORD_OF_TEXT)] for side in sides]
    text = "".join(map(_text, _merge_sequence(words, lambda one, other: 0, _merge_unit)))
    return (Token(sides.base[0].space, text),)


def items_of(bracket: Phrase) -> list[Phrase]:
    items: list[Phrase] = [()]
    for unit in units_of(bracket[1:-1]):
        if unit[0].text == ",":
            items.append(())
        else:
            items[-1] += unit
    return list(filter(None, items))


def label_of(item: Phrase) -> tuple[str, ...]:
    """Return the keyword of an argument, or the key of an entry."""
    words = _words(item)
    cut = next((index for index, word in enumerate(words) if word in ("=", ":", "(", "[", "{")), 0)
    return words[:cut] if cut and words[cut] in ("=", ":") else ()


def _title(item: Phrase) -> str:
    """Return the string that names a call or record among its like, as in `Option("name", …)`."""
    words = _words(item)
    start = words.index("(") if "(" in words else len(words)
    return next(filter(is_string, words[start : start + 4]), "")


def item_score(one: Phrase, other: Phrase) -> float:
    if label_of(one) and label_of(one) == label_of(other):
        return 2
    score = 1 if _words(one) == _words(other) else _likeness(one, other)
    if _title(one) and _title(other) and not label_of(one):
        return 2 if _title(one) == _title(other) else score * (score >= 0.9)
    return score * (score >= 0.5)


def _merge_bracket(sides: _Sides) -> Phrase:
    _, new, base = sides
    items = _merge_sequence([items_of(side) for side in sides], item_score, _merge_run, is_list=True)
    labels = [label for label in map(label_of, items) if label]
    if len(set(labels)) < len(labels):
        raise Clash
    tokens = [base[0]]
    for index, item in enumerate(items):
        space = item[0].space or " " * bool(index)
        tokens += [*[Token("", ",")] * bool(index), item[0]._replace(space=space), *item[1:]]
    had_comma = [side[-2].text == "," for side in sides]
    is_tuple_of_one = (
        len(items) == 1 and all("," in _words(side[1:-1]) for side in (new, base)) and had_comma[1]
    )
    ends_as = new if had_comma[0] != had_comma[1] or is_tuple_of_one else base
    return (*tokens, *[Token("", ",")] * (bool(items) and ends_as[-2].text == ","), ends_as[-1])


def pairs_of(
    one: Sequence[Phrase], other: Sequence[Phrase], score: Callable[[Phrase, Phrase], float]
) -> dict[int, int]:
    pairs: dict[int, int] = {}
    ours, theirs = [list(map(_words, side)) for side in (one, other)]
    for tag, a, a_end, b, b_end in SequenceMatcher(None, ours, theirs, autojunk=False).get_opcodes():
        if tag == "equal":
            pairs.update(zip(range(a, a_end), range(b, b_end), strict=True))
        else:
            pairs.update(best_pairs(range(a, a_end), range(b, b_end), lambda i, j: score(one[i], other[j])))
    return pairs


def _merge_sequence(
    sides: Sequence[Sequence[Phrase]],
    score: Callable[[Phrase, Phrase], float],
    merge: Callable[[_Sides], Phrase],
    *,
    is_list: bool = False,
) -> list[Phrase]:
    """Merge what all three sides have one by one, and what lies between stretch by stretch."""
    old, new, base = sides
    in_new, in_base = pairs_of(old, new, score), pairs_of(old, base, score)
    anchors = [(i, in_new[i], in_base[i]) for i in sorted(in_new.keys() & in_base.keys())]
    merged: list[Phrase] = []
    done = (-1, -1, -1)
    for anchor in [*anchors, (len(old), len(new), len(base))]:
        spans = [range(start + 1, end) for start, end in zip(done, anchor, strict=True)]
        merged += _merge_stretch(sides, spans, in_new, in_base, is_list)
        if anchor[0] < len(old):
            trio = _Sides(*(side[index] for side, index in zip(sides, anchor, strict=True)))
            first, *rest = merge(trio)
            spaced_as = trio.base if trio.old[0].space == trio.new[0].space else trio.new
            merged.append((first._replace(space=spaced_as[0].space), *rest))
        done = anchor
    return merged


def _merge_stretch(
    sides: Sequence[Sequence[Phrase]],
    spans: list[range],
    in_new: dict[int, int],
    in_base: dict[int, int],
    is_list: bool,
) -> Iterator[Phrase]:
    """Yield what each side added to a stretch, of which no old phrase is left on both."""
    (old, new, base), gone = sides, spans[0]
    for kept, side in ((in_new, new), (in_base, base)):
        if any(_words(old[i]) != _words(side[kept[i]]) for i in gone if i in kept):
            raise Clash
    ours, theirs = (
        [side[index] for index in span if index not in {kept.get(i) for i in gone}]
        for side, span, kept in ((new, spans[1], in_new), (base, spans[2], in_base))
    )
    is_gone_from_both = any(i not in in_new and i not in in_base for i in gone)
    if list(map(_words, ours)) == list(map(_words, theirs)):
        yield from theirs
    elif (is_gone_from_both and (theirs or not is_list)) or (ours and theirs and not is_list and not gone):
        raise Clash
    elif gone and gone[0] not in in_new:
        yield from (*ours, *theirs)
    else:
        yield from (*theirs, *(phrase for phrase in ours if _words(phrase) not in map(_words, theirs)))
