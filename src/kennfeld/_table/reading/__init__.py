"""From a file to a `Table`: cells first, then the layout, then what each column holds."""
