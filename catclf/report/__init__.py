"""Results in words, as JSON, and as pages."""
