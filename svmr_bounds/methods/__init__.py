"""One proven bound a file, behind one protocol."""
