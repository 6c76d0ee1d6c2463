"""What a rule does on random data: samplers, operating characteristics, and thresholds for given errors."""
