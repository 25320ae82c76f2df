"""The HTTP interface and the page. They call the library, and hold no model logic of their own."""
