"""CSV files that go to a spreadsheet and come back."""

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path


def dumps(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Text is quoted and never a formula. The BOM tells Excel that this is UTF-8."""

    def inert(value: object) -> object:
        risky = isinstance(value, str) and value.lstrip().startswith(tuple("=+-@"))
        return f"'{value}" if risky else value

    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([header, *(map(inert, row) for row in rows)])
    return "\ufeff" + text.getvalue()


def read(path: Path, *columns: str) -> dict[int, dict[str, str]]:
    """The rows under the header that has these columns, by their row number."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError(f'{path} is not UTF-8; save it as "CSV UTF-8"') from None
    for delimiter in ",;\t":
        reader = csv.reader(
            io.StringIO(text), delimiter=delimiter, skipinitialspace=True
        )
        rows = enumerate(([cell.strip() for cell in row] for row in reader), 1)
        for _, row in rows:
            header = [cell.lower() for cell in row]
            if set(columns) <= set(header):
                return {
                    number: _record(header, row, f"{path}, row {number}")
                    for number, row in rows
                    if any(row)
                }
    raise ValueError(f"{path} needs a header row with: {', '.join(columns)}")


def _record(header: list[str], row: list[str], place: str) -> dict[str, str]:
    if any(row[len(header) :]):
        raise ValueError(
            f"{place} has more cells than the header; put quotes round any value "
            "that has a comma in it"
        )
    return dict.fromkeys(header, "") | dict(zip(header, row))
