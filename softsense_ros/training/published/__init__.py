"""What the two published methods share."""
