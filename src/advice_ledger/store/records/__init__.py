"""Records as rows: adding, amending and erasing them."""
