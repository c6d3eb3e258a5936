"""Requests that declare variables and tables."""
