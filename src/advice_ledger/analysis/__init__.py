"""Pure analyses: values in, values out. No clock, no I/O, no database."""
