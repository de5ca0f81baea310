"""What pickles hold: plain dicts and arrays with a format version, so that moving a class breaks none."""
