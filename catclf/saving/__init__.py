"""Pictures that are kept for the user: an album of copies, and the best frame of a visit."""
