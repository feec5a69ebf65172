"""How often an engine is right, over all of its calls, when only some of them have labels."""
