"""Spoil real fixes in their own result, in each way that must never be called `contained`."""

import argparse
import ast
import random
from collections import Counter
from difflib import SequenceMatcher
from pathlib import Path

from neutron_patchkit.patch.model import File, Package, decode, encode
from neutron_patchkit.patch.scope import runtime_diffs
from neutron_patchkit.patch.series import SeriesLine, parse_patch
from neutron_patchkit.upstream.repository import Repository
from neutron_patchkit.verdict.commit import judge_commit

SIMPLE = ast.Assign | ast.Expr | ast.Return | ast.Raise | ast.Import | ast.ImportFrom


def only_in(lines, others):
    """Return the statements that do something, and that `others` lacks in any layout."""
    known = {ast.dump(node) for node in ast.walk(ast.parse("".join(others))) if isinstance(node, SIMPLE)}
    return [
        node
        for node in ast.walk(ast.parse("".join(lines)))
        if isinstance(node, SIMPLE)
        and ast.dump(node) not in known
        and not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))
    ]


def spoilings(old, new, rng):
    """Yield each way's name, and the lines of the new file spoiled in that way."""
    written = only_in(new, old)
    for node in rng.sample(written, min(len(written), 1)):
        above, block, below = (
            new[: node.lineno - 1],
            new[node.lineno - 1 : node.end_lineno],
            new[node.end_lineno :],
        )
        margin = " " * node.col_offset
        if not isinstance(node, ast.Import | ast.ImportFrom):
            yield "in a string", [*above, f"{margin}{''.join(block)!r}\n", *below]
            yield "in a long string", [*above, f"{margin}r'''\n", *block, f"{margin}'''\n", *below]
        yield (
            "after a jump",
            [*above, f"{margin}{rng.choice(['return Gone', 'raise Gone'])}\n", *block, *below],
        )
        yield "never run", [*above, f"{margin}if False:\n", *(" " + line for line in block), *below]
        if isinstance(node, ast.Assign):
            yield (
                "assigned again",
                [*above, *block, f"{margin}{ast.unparse(node.targets[0])} = None\n", *below],
            )
        for top in ast.parse("".join(new)).body:
            if hasattr(top, "name") and top.lineno <= node.lineno <= top.end_lineno:
                yield "defined again", [*new, f"def {top.name}(): pass\n"]
    for node in written:
        if isinstance(node, ast.Import | ast.ImportFrom) and not node.col_offset:
            name = node.names[0].asname or node.names[0].name
            if f"{name}." in "".join(new[node.end_lineno :]):
                yield (
                    "import below its use",
                    [*new[: node.lineno - 1], *new[node.end_lineno :], ast.unparse(node) + "\n"],
                )
    gone = {
        node.lineno - 1 for node in only_in(old, new) if not isinstance(node, ast.Import | ast.ImportFrom)
    }
    for tag, a, a_end, b, b_end in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if tag != "equal" and gone.intersection(range(a, a_end)):
            yield "one change undone", [*new[:b], *old[a:a_end], *new[b_end:]]
            break


def parses(lines):
    try:
        return bool(ast.parse("".join(lines)))
    except SyntaxError:
        return False


def bases(commit, old, new, rng):
    """Yield the commit's result, changed so that its bytes prove nothing, and then its spoiled forms."""
    diffs = [diff for diff in runtime_diffs(commit) if diff.path.endswith(".py")]
    yield "unspoiled", new | {d.path: File(new[d.path].data + b"# End.\n") for d in diffs if d.path in new}
    for diff in rng.sample(diffs, min(len(diffs), 1)):
        files = old.get(diff.old_path, File(b"")), new.get(diff.path, File(b""))
        before, after = (decode(file.data).splitlines(True) for file in files)
        if not diff.new_path:
            yield "lives on", new | {diff.path.replace(".py", "_kept.py"): old[diff.path]}
        elif parses(before) and parses(after):
            for way, lines in spoilings(before, after, rng):
                if parses(lines):
                    yield way, new | {diff.path: File(encode("".join(lines)))}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone")
    parser.add_argument("--package", default="neutron")
    parser.add_argument("--fixes", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    repository, rng = Repository(options.clone), random.Random(options.seed)
    fixes = repository.git("log", "--no-merges", "-1500", "--format=%H", "-i", "--grep=Closes-Bug").split()
    tried, contained = Counter(), Counter()
    for fix in rng.sample(fixes, min(options.fixes, len(fixes))):
        commit = parse_patch(
            repository.export(fix), SeriesLine("x"), Path("x"), Package(options.package)
        ).commits[0]
        old, new = (
            {path: repository.file(blob) for path, blob in repository.blobs(at, sorted(commit.paths)).items()}
            for at in (f"{fix}^", fix)
        )
        for way, base in bases(commit, old, new, rng) if runtime_diffs(commit) else ():
            for ancestor in (old, None):
                is_contained = judge_commit(commit, base, lambda files=ancestor: files).verdict == "contained"
                tried[way] += 1
                contained[way] += is_contained
                if is_contained and way != "unspoiled":
                    print(
                        "wrong:",
                        fix[:10],
                        way,
                        "with" if ancestor else "without",
                        "the old files",
                        flush=True,
                    )
    for way, count in tried.items():
        print(f"{way:22} {contained[way]} of {count} contained")


if __name__ == "__main__":
    main()
