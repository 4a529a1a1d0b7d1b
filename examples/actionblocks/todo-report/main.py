"""Lists the notes that people left in the workspace's text files."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

LARGEST_FILE = 1 << 20


def text_files() -> Iterator[tuple[Path, str]]:
    for folder, subfolders, names in os.walk("."):
        subfolders[:] = sorted(name for name in subfolders if name[0] != "." and name != "node_modules")
        for path in (Path(folder, name) for name in sorted(names)):
            if not path.is_symlink() and path.is_file() and path.stat().st_size <= LARGEST_FILE:
                text = path.read_text(encoding="utf-8", errors="replace")
                if "\0" not in text:
                    yield path, text


def execute(params: dict[str, Any]) -> dict[str, Any]:
    note = re.compile(rf"\b({'|'.join(map(re.escape, params['markers']))})\b.*")
    notes = [
        {"path": path.as_posix(), "line": number, "text": found[0][:200]}
        for path, text in text_files()
        for number, line in enumerate(text.split("\n"), 1)
        if (found := note.search(line))
    ]
    return {"total": len(notes), "notes": notes[: int(params["limit"])]}
