"""Single cells as people type them: text, words, numbers and dates."""
