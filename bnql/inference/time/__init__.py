"""Questions on a model with time are answered on as much of its unrolling as they need."""
