"""Long work in other processes: background jobs and workers."""
