"""`apmeter view`: the page, served to this machine, with the whole data set behind it."""
