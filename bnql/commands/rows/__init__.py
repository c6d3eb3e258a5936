"""predict, fit and sample."""
