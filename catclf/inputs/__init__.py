"""From whatever a user passes to a picture or a clip."""
