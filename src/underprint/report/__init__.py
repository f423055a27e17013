"""One self-contained web page that explains a detection to somebody who is not a specialist."""

from underprint.report.page import Case, render

__all__ = ["Case", "render"]
