"""Whether one statement of the base has the edits that a patch makes to it."""

from collections.abc import Sequence
from difflib import SequenceMatcher

from ..syntax.matching import is_same, meaning
from ..syntax.phrases import Phrase, item_score, items_of, label_of, pairs_of, unit_score, units_of
from ..syntax.tokens import Token, is_string


def has_edits(old: str, new: str, base: str) -> bool:
    """Tell whether `base` is `new`, but for list items and lines of text that the patch leaves alone."""
    return is_same(new, base) or _has_run(
        *(tuple(Token("", w) for w in meaning(text)) for text in (old, new, base))
    )


def _has_run(old: Phrase, new: Phrase, base: Phrase) -> bool:
    if new in (base, old):
        return True
    before, ours, theirs = units_of(old), units_of(new), units_of(base)
    origin = {j: before[i] for i, j in pairs_of(before, ours, unit_score).items()}
    return len(ours) == len(theirs) and all(
        unit == other or (index in origin and _has_unit(origin[index], unit, other))
        for index, (unit, other) in enumerate(zip(ours, theirs, strict=True))
    )


def _has_unit(old: Phrase, new: Phrase, base: Phrase) -> bool:
    if len(new) > 1:
        return new[0] == base[0] and _has_items(items_of(old), items_of(new), items_of(base))
    texts = [side[0].text for side in (old, new, base)]
    return all(map(is_string, texts)) and has_lines(*map(_lines_of, texts))


def _lines_of(string: str) -> list[str]:
    """Return a literal's prefix, and then the lines between its quotes."""
    prefix, _, rest = string.partition(string[-1])
    return [prefix, *rest[:-1].split("\\n")]


def _has_items(old: list[Phrase], new: list[Phrase], base: list[Phrase]) -> bool:
    in_new, in_base = pairs_of(old, new, item_score), pairs_of(new, base, item_score)
    origin = {j: old[i] for i, j in in_new.items()}
    others = [item for index, item in enumerate(base) if index not in in_base.values()]
    for index, item in enumerate(new):
        if origin.get(index) == item:
            if index not in in_base and item in others and not label_of(item):
                return False  # it has changed places with another
            continue
        theirs = base[in_base[index]] if index in in_base else ()
        if theirs != item and not (index in origin and _has_run(origin[index], item, theirs)):
            return False
    return not any(item_score(old[i], other) for i in range(len(old)) if i not in in_new for other in others)


def has_lines(old: Sequence[str], new: Sequence[str], base: Sequence[str]) -> bool:
    """Tell whether `base` has each changed run of lines between its two neighbours, and not the old run."""
    old, new, base = (["\0", *side, "\0"] for side in (old, new, base))
    text = "\n".join(["", *base, ""])
    return all(
        "\n".join(["", *new[b - 1 : b_end + 1], ""]) in text
        and "\n".join(["", *old[a - 1 : a_end + 1], ""]) not in text
        for tag, a, a_end, b, b_end in SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
        if tag != "equal"
    )
