"""Requests, and how each is carried out. Text and Python both make them."""
