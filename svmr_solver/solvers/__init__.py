"""One algorithm a file; `choice` picks among them."""
