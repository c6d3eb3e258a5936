"""From a model and evidence to the engine's problems; the plan cache; the limits."""
