"""Each module here is a suite: it lists its cases as `CASES`, and is found by being here."""
