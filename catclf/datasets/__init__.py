"""From DATA to labelled feature vectors."""
