"""Running a derived rule on data, real or simulated."""
