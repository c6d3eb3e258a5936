"""What turns one question into another."""
