"""A simulated spray dryer whose truth is known, so that advice can be held against it."""
