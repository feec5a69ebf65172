"""Each format of file, and data frames, read into one shape of table."""
