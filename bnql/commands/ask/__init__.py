"""Requests that ask questions."""
