"""Plotly figures as plain dicts. Plotly's own classes would take longer to check one than the nets take to fill it."""
