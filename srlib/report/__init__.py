"""One self-contained web page on a reconstruction, and on how far to trust it."""

from srlib.report.page import check_report, write_report

__all__ = ["check_report", "write_report"]
