"""learn, validate and folds."""
