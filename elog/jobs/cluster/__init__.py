"""The Dask cluster: how a runner reaches it, and what Elog adds to its scheduler and its workers."""
