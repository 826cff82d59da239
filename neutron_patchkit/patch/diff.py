"""Reading one diff. unidiff parses each hunk; the headers, and whatever it would skip, are read here."""

import re

from unidiff.errors import UnidiffParseError
from unidiff.patch import PatchSet

from ..errors import PatchkitError
from .mail import Mail
from .model import FileDiff, Hunk, split_lines
from .notices import LITTER, NOTICE_START, NOTICES, ONLY_IN, Notice
from .paths import git_header_name, header_name, strip_path, unquote
from .unread import unread_hunks

_GIT_HEADER = re.compile(
    r"diff --git (.*)\n((?:(?:old mode|new mode|deleted file mode|new file mode|copy from|copy to"
    r"|rename from|rename to|similarity index|dissimilarity index|index) .*\n)*)"
)
_GIT_FIELD = re.compile(r"(.*? (?:mode|from|to)|.*?index) (.*?) *\n")
_NAMES = re.compile(r"--- (.*)\n\+\+\+ (.*)\n")
_HUNK_HEADER = re.compile(r"@@ -\d{1,9}(?:,(\d{1,9}))? \+\d{1,9}(?:,(\d{1,9}))? @@.*\n")
_MOST_TRIMMED = 3  # as in GNU patch
_END_OF_GIT_HUNK = re.compile(r"\n(?![-+ \\\n]|\r\n)")
_END_OF_PLAIN_HUNK = re.compile(r"\n(?:(?![-+ \\\n]|\r\n)|(?=--- .*\n\+\+\+ .*\n@@))")
_GIT_BINARY = re.compile(r"Binary files .*\n|GIT binary patch\n(?:(?:literal|delta) \d+\n(?:.+\n)*\n?)*")
_NOTICE_START = re.compile(rf"{NOTICE_START}|Index: |--- .*\n\+\+\+ .*\n\nProperty ", re.M)
_FOREIGN_DIFF = re.compile(r"diff --(?:cc|combined) |\d+(?:,\d+)?[acd]\d+(?:,\d+)?\n[<>]")
_SIGNATURE = re.compile(r"-- ?\n")
_SPECIAL_MODES = {0o120000: "a symlink", 0o160000: "a submodule"}


def parse_diff(
    mail: Mail, strip: int, package: str, where: object
) -> tuple[list[FileDiff], list[tuple[int, str]]]:
    """Return the mail's diffs, and the line and description of whatever else was skipped."""
    reader = _Reader(mail, strip, package, where)
    diffs = reader.read()
    if mail.diff and not diffs:
        raise reader.error("holds no unified diff")
    if diffs and not reader.signed and _promises_more(mail.message, diffs):
        hint = "fetch it again; if you shortened it on purpose, delete the diffstat too"
        raise reader.error("the patch ends before the changes that its diffstat lists", hint)
    if not diffs and not mail.is_cover_letter:
        what = "a commit for which the log shows no diff" if mail.is_logged else "a mail with no diff"
        reader.skipped.append((mail.diff_line - mail.message.count("\n"), what))
    return diffs, [*reader.skipped, *unread_hunks(mail, diffs, where)]


def _promises_more(message: str, diffs: list[FileDiff]) -> bool:
    """Tell whether the diffstat counts more than the diffs have.

    A download cut between two hunks is a well-formed patch. Only the diffstat can tell.
    """
    if not diffs[-1].text.startswith("diff --git"):
        return False  # quilt keeps a stale diffstat when it refreshes a patch
    stat = re.findall(r"^ (\S[^|\n]*)\| +(\w+)", message.rpartition("\n---\n")[2], re.M)
    if len(stat) < len(diffs) or not stat[len(diffs) - 1][0].strip().endswith(diffs[-1].path[-8:]):
        return False
    promised = stat[len(diffs) - 1][1]
    changed = sum(len(hunk.signs) - hunk.signs.count(" ") for hunk in diffs[-1].hunks)
    lost_code = any(name.strip().endswith(".py") for name, _ in stat[len(diffs) :])
    return lost_code or (promised.isdecimal() and int(promised[:9]) > changed)


class _Reader:
    def __init__(self, mail: Mail, strip: int, package: str, where: object) -> None:
        self.text, self.line, self.strip, self.where = mail.diff, mail.diff_line, strip, where
        self.package = package
        self.skipped: list[tuple[int, str]] = []
        self.at = 0
        self.signed = False
        self.was_crlf, self.ends_mid_line = mail.was_crlf, mail.ends_mid_line

    def error(
        self, message: str, hint: str = "export the patch again; this copy is damaged"
    ) -> PatchkitError:
        return PatchkitError(message, where=f"{self.where}:{self.line}", hint=hint)

    def advance(self, to: int) -> None:
        self.line += self.text.count("\n", self.at, to)
        self.at = to

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self.text, self.at):
            self.advance(found.end())
        return found

    def path(self, name: str, prefixes_left_out: int = 0) -> str:
        return strip_path(name, max(self.strip - prefixes_left_out, 0), f"{self.where}:{self.line}")

    def read(self) -> list[FileDiff]:
        diffs = []
        while self.at < len(self.text):
            start, line = self.at, self.line
            diff = self.git_file() or self.unsupported_file()
            if diff := diff or (self.plain_file() if self.at == start else None):
                text = self.text[start : self.at]
                diffs.append(diff._replace(patch_line=line, text=text, was_crlf=self.was_crlf))
                self.signed = False
            elif self.at == start:
                self.skip_prose()
        return diffs

    def skip_prose(self) -> None:
        if self.take(_SIGNATURE):
            self.signed = True
            return
        if _FOREIGN_DIFF.match(self.text, self.at):
            raise self.error("only unified diffs are supported", "make it with diff -u or git format-patch")
        if self.text.startswith("@@", self.at):
            raise self.error("a hunk header is malformed, or has no file header above it")
        if not self.signed and self.text.startswith(("+", "-"), self.at):
            raise self.error("a changed line is outside any hunk: the @@ line above counts too few lines")
        self.advance(self.text.index("\n", self.at) + 1)

    def git_file(self) -> FileDiff | None:
        header = self.take(_GIT_HEADER)
        if not header:
            return None
        fields = dict(_GIT_FIELD.findall(header[2]))
        names = self.take(_NAMES)
        old, new = self.git_paths(header[1], fields, names)
        old_mode = self.mode(fields.get("old mode") or fields.get("deleted file mode"))
        new_mode = self.mode(fields.get("new mode") or fields.get("new file mode"))
        index = re.fullmatch(r"([0-9a-f]{7,40})\.\.([0-9a-f]{7,40})(?: (\d+))?", fields.get("index", ""))
        modes = (old_mode, new_mode, self.mode(index[3] if index else None))
        unsupported = next((_SPECIAL_MODES[mode] for mode in modes if mode in _SPECIAL_MODES), "")
        if self.take(_GIT_BINARY):
            unsupported = "a binary patch"
        hunks = self.hunks(_END_OF_GIT_HUNK) if names else ()
        blobs = (index[1], index[2]) if index else ("", "")
        promises_text = any(blob.strip("0") and not blob.startswith("e69de29") for blob in blobs)
        if not hunks and not unsupported and (promises_text or (old == new and old_mode == new_mode)):
            raise self.error(f"the diff for {new or old} has no hunks")
        return FileDiff(old, new, hunks, 0, "copy from" in fields, old_mode, new_mode, *blobs, unsupported)

    def git_paths(
        self, header: str, fields: dict[str, str], names: re.Match[str] | None
    ) -> tuple[str | None, str | None]:
        for verb in ("rename", "copy"):
            if f"{verb} from" in fields and f"{verb} to" in fields:
                return self.path(unquote(fields[f"{verb} from"]), 1), self.path(
                    unquote(fields[f"{verb} to"]), 1
                )
        if names:
            old, new = (header_name(side, side_is_empty=False) for side in names.groups())
        else:
            old = new = git_header_name(header)
        return self.one_path(
            None if "new file mode" in fields else old, None if "deleted file mode" in fields else new
        )

    def one_path(self, old: str | None, new: str | None) -> tuple[str | None, str | None]:
        """Return one path for both sides.

        Without a rename header, both sides are one file, however they are spelled.
        """
        if not old and not new:
            raise self.error("the diff names no file")
        path = self.path(new or old or "")
        if old and new and old != new and "/" in old.lstrip("/"):
            # `diff -u f.py f.py.new` patches f.py.
            shorter = "/".join(old.split("/")[self.strip :])
            path = self.path(old) if shorter and path.startswith(shorter) else path
        return (path if old else None), (path if new else None)

    def mode(self, text: str | None) -> int | None:
        if text and not re.fullmatch(r"[0-7]{6}", text):
            raise self.error(f"{text} is not a file mode")
        return int(text, 8) if text else None

    def plain_file(self) -> FileDiff | None:
        names = self.take(_NAMES)
        if not names:
            return None
        line = self.line
        hunks = self.hunks(_END_OF_PLAIN_HUNK)
        old = header_name(names[1], side_is_empty=not hunks[0].signs.strip("+"))
        new = header_name(names[2], side_is_empty=not hunks[0].signs.strip("-"))
        end, self.line = self.line, line - 1
        paths = self.one_path(old, new)
        self.line = end
        return FileDiff(*paths, hunks)

    def unsupported_file(self) -> FileDiff | None:
        """Read a notice. One that hides no change to the package is only listed as skipped."""
        if not _NOTICE_START.match(self.text, self.at):
            return None
        line = self.line
        for notice in NOTICES:
            if found := self.take(notice.pattern):
                name = "/".join(header_name(part, side_is_empty=False) or "" for part in found.groups())
                if notice.kind == "a binary patch" and not name:  # a deletion, whose new side is /dev/null
                    name = found[0].removeprefix("Binary files ").rpartition(" and ")[0]
                if reason := self.reason_to_skip(notice, name):
                    self.skipped.append((line, f"{name}: {reason}"))
                    return None
                path = self.path(name, notice.prefixes_left_out)
                return FileDiff(path, path, unsupported=notice.kind)
        return None

    def reason_to_skip(self, notice: Notice, name: str) -> str:
        if notice.is_harmless:
            return notice.kind
        if notice is not ONLY_IN:
            return ""
        if LITTER.search(name):
            return "litter that only one side has"
        path = "/".join(name.split("/")[self.strip :]).removeprefix("./")
        if name.endswith(".py") or not path or re.match(rf"(?:src/|lib/)?{re.escape(self.package)}\b", path):
            return ""
        return "only one side has it, and it is outside the package"

    def hunks(self, end_of_hunk: re.Pattern[str]) -> tuple[Hunk, ...]:
        hunks = []
        while header := _HUNK_HEADER.match(self.text, self.at):
            end = end_of_hunk.search(self.text, header.end() - 1)
            body = split_lines(self.text[header.end() : end.end() if end else None])
            is_last = not end or end.end() == len(self.text)
            trimmed = self.trimmed_context(header, body) if is_last else []
            self.text += "".join(trimmed)
            hunks.append(self.hunk(header[0], body + trimmed)._replace(trimmed=len(trimmed)))
            self.take(re.compile(r"\n+(?=@@)"))
        if not hunks:
            raise self.error("expected a hunk header such as `@@ -1,3 +1,4 @@`")
        return tuple(hunks)

    def trimmed_context(self, header: re.Match[str], body: list[str]) -> list[str]:
        """Return the blank lines that an editor took off the patch's end. The file must still have them."""
        old, new = (
            int(size or 1) - sum(not line.startswith((other_side, "\\")) for line in body)
            for size, other_side in zip(header.groups(), "+-", strict=True)
        )
        may_be_cut = not body or (self.ends_mid_line and body[-1].startswith("+"))
        if old != new or old > _MOST_TRIMMED or may_be_cut:
            return []
        return [" \r\n" if body[-1].endswith("\r\n") else " \n"] * old

    def hunk(self, header: str, body: list[str]) -> Hunk:
        try:
            parsed = PatchSet(["--- a\n", "+++ b\n", header, *body])[0][0]
        except (UnidiffParseError, IndexError):
            raise self.error("the hunk does not have the number of lines that its @@ line gives") from None
        signs = "".join([line.line_type for line in parsed])
        lines = [line.value for line in parsed[: len(signs)]]
        if body[len(signs) : len(signs) + 1] and body[len(signs)].startswith("\\"):
            signs, lines = signs + "\\", [*lines, ""]  # unidiff knows this marker only in English
        consumed = len(header) + sum(map(len, body[: len(signs)]))
        while (marker := signs.find("\\")) > 0:
            lines[marker - 1 : marker + 1] = [lines[marker - 1].removesuffix("\n")]
            signs = signs[:marker] + signs[marker + 1 :]
        sizes = (len(signs) - signs.count("+"), len(signs) - signs.count("-"))
        if marker == 0 or not signs.strip(" ") or sizes != (parsed.source_length, parsed.target_length):
            raise self.error("the hunk changes nothing, or disagrees with its @@ line")
        # An empty side is numbered by the line before it.
        starts = (max(parsed.source_start - bool(sizes[0]), 0), max(parsed.target_start - bool(sizes[1]), 0))
        hunk = Hunk(*starts, parsed.section_header.strip(), signs, lines, self.line)
        self.advance(self.at + consumed)
        return hunk
