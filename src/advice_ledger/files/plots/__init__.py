"""Results as matplotlib figures. Each carries its own warnings, since it travels without the text around it."""
