"""Models as users meet them: with their own column names and units."""
