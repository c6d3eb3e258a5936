"""Plans with an axis for rows of data."""
