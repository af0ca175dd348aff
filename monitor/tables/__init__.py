"""Files and data frames to streams of columns."""
