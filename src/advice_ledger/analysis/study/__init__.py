"""A finished experiment or a cohort, as one table with a row for each subject."""
