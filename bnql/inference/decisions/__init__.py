"""Backward induction, as a series of ordinary problems for the engine."""
