"""The settings of the front end that readers use. Each was tuned on the edits that it is named after."""

from underprint.watermark.instant.format.texture import View

CLEAN = View(finest=0.75, floor=0.31, ceiling=10.0)
COMPRESSED = View(finest=1.0, floor=0.83, ceiling=8.0)
NOISY = View(finest=1.0, floor=2.0, ceiling=40.0)
ON_PAGE = View(finest=0.85, floor=0.6, ceiling=3.0)  # among print
