"""Plants with memory: lags, free runs and plans. Arrays only: no names and no units."""
