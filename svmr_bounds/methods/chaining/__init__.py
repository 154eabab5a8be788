"""The chaining bound: its checker, the search that feeds it, and its LaTeX."""
