"""Guaranteed bounds for problems too wide to solve. Weights are natural logarithms here."""
