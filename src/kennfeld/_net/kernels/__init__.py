"""Compiled code. Nothing here checks its arguments: the modules one level up do."""
