"""Plumbing that knows nothing about cats."""
