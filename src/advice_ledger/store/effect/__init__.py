"""What effects and track records read, and the facts of trials."""
