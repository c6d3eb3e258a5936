"""Variables with steps, and the template that they make."""
