"""Files and Hub data sets in, checked Datasets out."""
