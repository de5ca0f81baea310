"""Examples as drawings, on the pictures that they come from."""
