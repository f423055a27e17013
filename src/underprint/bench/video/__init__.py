"""Measuring video marks on real clips."""
