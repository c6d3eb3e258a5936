"""A question as a function of a parameter."""
