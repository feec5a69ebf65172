"""Any result as a flat table, for a data frame or a notebook. It goes by the dataclasses' own fields."""
