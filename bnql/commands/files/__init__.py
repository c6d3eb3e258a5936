"""Models to and from files, pictures and other libraries."""
