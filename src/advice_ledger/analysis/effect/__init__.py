"""Whether advice worked: from those who chose to adopt it, or from a trial, and what it was worth."""
