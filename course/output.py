"""Write a folder of results without losing anything that a person put there."""

import hashlib
import json
import re
from collections.abc import Iterable
from pathlib import Path


class Output:
    """Replaces a file only if a run with the same ``origin`` wrote it as it stands."""

    def __init__(self, folder: Path, origin: str, *, force: bool = False) -> None:
        self.folder, self.origin, self.force = folder, origin, force
        self.ledger = folder / ".written.json"
        self.written = (
            json.loads(self.ledger.read_bytes()) if self.ledger.exists() else {}
        )

    def check(self, names: Iterable[str]) -> None:
        for name in names:
            path = self.folder / name
            if self.force or not path.exists():
                continue
            if self.written.get(name) != self._digest(path.read_bytes()):
                raise ValueError(
                    f"{path} has been edited, or was made from something else; move "
                    "it, choose another folder with -o, or replace it with --force"
                )

    def write(self, files: dict[str, str]) -> None:
        self.check(files)
        for name, text in files.items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text.encode())
            self.written[name] = self._digest(text.encode())
            self.ledger.write_text(json.dumps(self.written))

    def _digest(self, content: bytes) -> str:
        return hashlib.sha256(self.origin.encode() + content).hexdigest()


def file_names(students: Iterable[str]) -> dict[str, str]:
    """For each student a name that is safe, and distinct, on any file system."""
    names: dict[str, str] = {}
    for student in students:
        name = re.sub(r'[<>:"/\\|?*\x00-\x1f]', "_", student)[:80].strip(". ")
        if not name or name.casefold() in map(str.casefold, names.values()):
            name += "-" + hashlib.sha256(student.encode()).hexdigest()[:6]
        names[student] = name
    return names
