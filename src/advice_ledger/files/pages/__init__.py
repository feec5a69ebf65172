"""The ledger as HTML: the templates and the stylesheet that the report and the console share."""
