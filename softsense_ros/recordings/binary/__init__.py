"""Tables in binary files: MAT, HDF5, NPZ and Parquet."""
