"""A conversation judged against the whole policy, and what its failures come down to."""
