"""Makes the states of a pack smaller, and measures what that costs."""
