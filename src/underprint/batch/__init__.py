"""Many files: finding the pictures in folders, deciding where their copies go, and making them on many cores."""

from underprint.batch.copies import Job, folder_for_each, plan_copies
from underprint.batch.places import place
from underprint.batch.walk import Listing, find_pictures

__all__ = ["Job", "Listing", "find_pictures", "folder_for_each", "place", "plan_copies"]
