"""What `COCOeval`'s steps do."""
