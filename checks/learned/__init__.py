"""The checks that learn a dataset's classes from its own labels. `docs/audit.md` has the method."""
