"""One exam from files to result, and cohorts of them."""
