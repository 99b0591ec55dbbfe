"""The web application of `elog serve`: a guard, a shell, and sections that are thin faces over the library."""
