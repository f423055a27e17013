"""Many files: finding the pictures in folders, and deciding where each one's copy goes."""

from underprint.batch.copies import plan_copies
from underprint.batch.walk import Listing, find_pictures

__all__ = ["Listing", "find_pictures", "plan_copies"]
