"""Finding the best allowed point. Arrays only: nothing here knows what the numbers stand for."""
