"""The tables, models and encodings of the accuracy suite."""
